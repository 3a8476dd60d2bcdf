//! What an impl of a portable trait says of its twins.

use super::{__Receiver, __Selves, __float_ext::__Extended, rust_type};
use ambidex_lower::{Anything, Definition, TraitImpl};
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
        wrappers: [
            rust_type::<__Receiver<Anything>>(),
            rust_type::<__Extended<Anything, Anything>>(),
        ],
    })
}

/// rustc has looked for a function that the type has of its own. `hidden_by` holds its first
/// parameter.
pub fn __examined(hidden_by: __Selves) -> __Vouched {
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
