//! Expands an item whose function bodies do not parse yet, as happens while somebody types.
//!
//! Each such body is hidden in a macro call, which parses whatever it holds, and is put back in the
//! output. So a kernel keeps its `run`, and an editor finds the body's own tokens to complete.

use crate::tokens::refilled;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Block, parse::Parser};

/// The name of the macro that hides a body.
pub const UNPARSED: &str = "__unparsed";

pub fn hide_broken_bodies(tokens: TokenStream) -> TokenStream {
    let mut is_after_fn = false;
    let hide = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let inside = group.stream();
            // Other braces may be those of an `impl` block, a trait or a module.
            if !std::mem::take(&mut is_after_fn) {
                return refilled(&group, hide_broken_bodies(inside));
            }
            if Block::parse_within.parse2(inside.clone()).is_ok() {
                return group.into();
            }
            let unparsed = format_ident!("{UNPARSED}");
            refilled(&group, quote!(#unparsed! { #inside }))
        }
        token => {
            is_after_fn |= matches!(&token, TokenTree::Ident(word) if word == "fn");
            token
        }
    };
    tokens.into_iter().map(hide).collect()
}

pub fn restore_bodies(tokens: TokenStream) -> TokenStream {
    let restore = |token| {
        let TokenTree::Group(group) = token else {
            return token;
        };
        match &Vec::from_iter(group.stream())[..] {
            [TokenTree::Ident(name), _, TokenTree::Group(body)] if name == UNPARSED => {
                refilled(&group, body.stream())
            }
            _ => refilled(&group, restore_bodies(group.stream())),
        }
    };
    tokens.into_iter().map(restore).collect()
}

/// A test's process is no compiler, so these see what an editor sees.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Expander, expand, kernel, portable};

    fn expanded(item: &TokenStream, with: Expander) -> String {
        expand(TokenStream::new(), item.clone(), with).to_string()
    }

    #[test]
    fn a_kernel_keeps_its_body_and_its_run_while_the_body_does_not_parse() {
        let body = quote!({ let first = shared. ; if space. });
        let item = quote!(fn half_written(space: &Space, #[tile] shared: &mut [u32; 4]) #body);
        assert!(syn::parse2::<syn::Item>(item.clone()).is_err());
        let output = expanded(&item, kernel::expand);
        assert_eq!(output.matches(&body.to_string()).count(), 1, "{output}");
        assert!(output.contains("pub fn run"), "{output}");
        for unwanted in ["compile_error", "# [tile]", UNPARSED] {
            assert!(!output.contains(unwanted), "{unwanted} in {output}");
        }
    }

    #[test]
    fn a_module_marks_its_types_while_a_method_does_not_parse() {
        let body = quote!({ self. + });
        let item =
            quote!(mod shapes { struct Disc(f32); impl Disc { fn area(&self) -> f32 #body } });
        let output = expanded(&item, portable::expand_for_user);
        assert!(output.contains(&body.to_string()), "{output}");
        assert!(output.contains("portable] struct Disc"), "{output}");
    }

    #[test]
    fn an_editor_gets_no_probe_and_nothing_is_remembered() {
        let function = quote!(
            fn double(x: u32) -> u32 {
                x * 2
            }
        );
        assert_eq!(
            expanded(&function, portable::expand_for_user),
            function.to_string()
        );
        let output = expanded(
            &quote!(
                struct Ray(f32);
            ),
            portable::expand_for_user,
        );
        assert!(output.contains("__Data for Ray"), "{output}");
        assert!(!crate::namesakes::is_declared(&format_ident!("Ray")));
    }
}
