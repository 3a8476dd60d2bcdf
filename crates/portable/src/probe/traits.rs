//! What an impl of a portable trait says of its twins.

use super::{__Selves, rust_type};
use ambidex_lower::{Definition, TraitImpl};
use std::any::type_name;

/// An impl's word on one method. An `Err` says why no kernel can call it.
pub type __Vouched = Result<TraitImpl, String>;

pub fn __unmarked_impl<T: ?Sized>(name: &str) -> __Vouched {
    Err(format!(
        "`impl {name} for {}` is not portable; mark it `#[portable]`",
        type_name::<T>()
    ))
}

pub fn __is_written_out<T: ?Sized>(method: &str, written: &[&str]) -> Result<(), String> {
    if written.contains(&method) {
        return Ok(());
    }
    let ty = type_name::<T>();
    Err(format!(
        "a macro inside the `impl` for `{ty}` may give it `{method}`; put the macro around the \
         whole block"
    ))
}

pub fn __unexamined(is_blanket: bool, hidden_by: __Selves) -> __Vouched {
    Ok(TraitImpl {
        member: rust_type::<()>(),
        is_blanket,
        is_examined: false,
        hidden_by,
    })
}

/// rustc has looked for a function that `T` has of its own. `hidden_by` holds its first parameter.
pub fn __examined<T: ?Sized>(method: &str, hidden_by: __Selves) -> __Vouched {
    let ty = rust_type::<T>();
    // Nobody can mark a method of std's or glam's, so only a call that would reach it is refused.
    if !ty.is_library() && hidden_by.iter().any(|this| this.peel().1 == ty.name) {
        return Err(ty.hides(method));
    }
    Ok(TraitImpl {
        is_examined: true,
        ..__unexamined(false, hidden_by)?
    })
}

pub fn __vouched<Vouch: FnOnce(&str) -> __Vouched>(
    vouch: Vouch,
    method: &str,
    definition: Result<Definition, String>,
) -> Result<Definition, String> {
    let own = TraitImpl {
        member: rust_type::<Vouch>(),
        ..vouch(method)?
    };
    Ok(Definition {
        in_impl: Some(own),
        ..definition?
    })
}
