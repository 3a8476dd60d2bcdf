//! `Option` and `Result`, and the methods of `bool` that make an `Option`.

use ambidex_macros::library;
use std::{fmt::Debug, mem};

#[library(Bool)]
impl bool {
    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
    fn then<T, F: FnOnce() -> T>(self, value: F) -> Option<T> {
        if self { Some(value()) } else { None }
    }
}

#[library(Option)]
impl<T> Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }
    fn is_none(&self) -> bool {
        matches!(self, None)
    }
    fn is_some_and<F: FnOnce(T) -> bool>(self, test: F) -> bool {
        self.map_or(false, test)
    }
    fn is_none_or<F: FnOnce(T) -> bool>(self, test: F) -> bool {
        self.map_or(true, test)
    }
    fn as_ref(&self) -> Option<&T> {
        match self {
            Some(value) => Some(value),
            None => None,
        }
    }
    fn as_mut(&mut self) -> Option<&mut T> {
        match self {
            Some(value) => Some(value),
            None => None,
        }
    }
    fn unwrap(self) -> T {
        self.expect("called `Option::unwrap()` on a `None` value")
    }
    fn expect(self, message: &str) -> T {
        match self {
            Some(value) => value,
            None => panic!("{message}"),
        }
    }
    fn unwrap_or(self, default: T) -> T {
        match self {
            Some(value) => value,
            None => default,
        }
    }
    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T {
        match self {
            Some(value) => value,
            None => default(),
        }
    }
    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or_else(T::default)
    }
    fn map<U, F: FnOnce(T) -> U>(self, map: F) -> Option<U> {
        match self {
            Some(value) => Some(map(value)),
            None => None,
        }
    }
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, map: F) -> U {
        match self {
            Some(value) => map(value),
            None => default,
        }
    }
    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, map: F) -> U {
        match self {
            Some(value) => map(value),
            None => default(),
        }
    }
    fn inspect<F: FnOnce(&T)>(self, look: F) -> Option<T> {
        self.as_ref().map(look);
        self
    }
    fn ok_or<E>(self, error: E) -> Result<T, E> {
        match self {
            Some(value) => Ok(value),
            None => Err(error),
        }
    }
    fn ok_or_else<E, F: FnOnce() -> E>(self, error: F) -> Result<T, E> {
        match self {
            Some(value) => Ok(value),
            None => Err(error()),
        }
    }
    fn and<U>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }
    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, next: F) -> Option<U> {
        self.map_or(None, next)
    }
    fn filter<P: FnOnce(&T) -> bool>(self, keep: P) -> Option<T> {
        match self {
            Some(value) if keep(&value) => self,
            _ => None,
        }
    }
    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }
    fn or_else<F: FnOnce() -> Option<T>>(self, other: F) -> Option<T> {
        if self.is_some() { self } else { other() }
    }
    fn xor(self, other: Option<T>) -> Option<T> {
        if self.is_some() == other.is_some() {
            None
        } else {
            self.or(other)
        }
    }
    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        match (self, other) {
            (Some(a), Some(b)) => Some((a, b)),
            _ => None,
        }
    }
    fn take(&mut self) -> Option<T> {
        mem::replace(self, None)
    }
    fn take_if<P: FnOnce(&mut T) -> bool>(&mut self, test: P) -> Option<T> {
        if self.as_mut().is_some_and(test) {
            self.take()
        } else {
            None
        }
    }
    fn replace(&mut self, value: T) -> Option<T> {
        mem::replace(self, Some(value))
    }
    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }
    fn get_or_insert(&mut self, value: T) -> &mut T {
        self.get_or_insert_with(|| value)
    }
    fn get_or_insert_with<F: FnOnce() -> T>(&mut self, value: F) -> &mut T {
        if self.is_none() {
            *self = Some(value());
        }
        self.as_mut().unwrap()
    }
    fn iter(&self) -> std::option::Iter<'_, T> {
        self.into_iter()
    }
}

#[library(OptionOfRef)]
impl<'a, T> Option<&'a T> {
    fn copied(self) -> Option<T> {
        self.map(|value| *value)
    }
    fn cloned(self) -> Option<T>
    where
        T: Clone,
    {
        self.map(|value| value.clone())
    }
}

#[library(OptionOfPair)]
impl<A, B> Option<(A, B)> {
    fn unzip(self) -> (Option<A>, Option<B>) {
        self.map_or((None, None), |(a, b)| (Some(a), Some(b)))
    }
}

#[library(OptionOfOption)]
impl<T> Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self.unwrap_or(None)
    }
}

#[library(Result)]
impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }
    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }
    fn is_ok_and<F: FnOnce(T) -> bool>(self, test: F) -> bool {
        self.map_or(false, test)
    }
    fn is_err_and<F: FnOnce(E) -> bool>(self, test: F) -> bool {
        self.err().is_some_and(test)
    }
    fn ok(self) -> Option<T> {
        match self {
            Ok(value) => Some(value),
            Err(_) => None,
        }
    }
    fn err(self) -> Option<E> {
        match self {
            Ok(_) => None,
            Err(error) => Some(error),
        }
    }
    fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }
    fn map<U, F: FnOnce(T) -> U>(self, map: F) -> Result<U, E> {
        self.and_then(|value| Ok(map(value)))
    }
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, map: F) -> U {
        match self {
            Ok(value) => map(value),
            Err(_) => default,
        }
    }
    fn map_or_else<U, D: FnOnce(E) -> U, F: FnOnce(T) -> U>(self, default: D, map: F) -> U {
        self.map(map).unwrap_or_else(default)
    }
    fn map_err<D, F: FnOnce(E) -> D>(self, map: F) -> Result<T, D> {
        self.or_else(|error| Err(map(error)))
    }
    fn and<U>(self, other: Result<U, E>) -> Result<U, E> {
        self.and_then(|_| other)
    }
    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, next: F) -> Result<U, E> {
        match self {
            Ok(value) => next(value),
            Err(error) => Err(error),
        }
    }
    fn or<D>(self, other: Result<T, D>) -> Result<T, D> {
        self.or_else(|_| other)
    }
    fn or_else<D, F: FnOnce(E) -> Result<T, D>>(self, other: F) -> Result<T, D> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => other(error),
        }
    }
    fn unwrap(self) -> T
    where
        E: Debug,
    {
        self.expect("called `Result::unwrap()` on an `Err` value")
    }
    fn expect(self, message: &str) -> T
    where
        E: Debug,
    {
        match self {
            Ok(value) => value,
            Err(error) => panic!("{message}: {error:?}"),
        }
    }
    fn unwrap_err(self) -> E
    where
        T: Debug,
    {
        match self {
            Ok(value) => panic!("called `Result::unwrap_err()` on an `Ok` value: {value:?}"),
            Err(error) => error,
        }
    }
    fn unwrap_or(self, default: T) -> T {
        self.unwrap_or_else(|_| default)
    }
    fn unwrap_or_else<F: FnOnce(E) -> T>(self, default: F) -> T {
        match self {
            Ok(value) => value,
            Err(error) => default(error),
        }
    }
    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or_else(|_| T::default())
    }
}
