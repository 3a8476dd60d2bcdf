//! Derives with the names of std's and other meanings, and macros that give types methods. Each is
//! for `struct Name(u32)`.

use proc_macro::TokenStream;

/// `template`, with the item's name for each `NAME`.
fn fill(item: TokenStream, template: &str) -> TokenStream {
    let words: Vec<_> = item.into_iter().map(|token| token.to_string()).collect();
    let name = words
        .iter()
        .position(|word| word == "struct")
        .map_or(0, |at| at + 1);
    template
        .replace("NAME", &words[name])
        .parse()
        .expect("the template is Rust")
}

macro_rules! derives {
    ($($name:ident $function:ident $template:literal)*) => {$(
        #[proc_macro_derive($name)]
        pub fn $function(item: TokenStream) -> TokenStream {
            fill(item, $template)
        }
    )*};
}

derives! {
    Clone clone "impl ::core::clone::Clone for NAME { fn clone(&self) -> Self { Self(10) } }"
    Copy copy ""
    Debug debug "impl ::core::fmt::Debug for NAME {
        fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
            f.write_str(\"secret\")
        }
    }"
    Default default "impl ::core::default::Default for NAME { fn default() -> Self { Self(10) } }"
    PartialEq equal "impl ::core::cmp::PartialEq for NAME {
        fn eq(&self, _: &Self) -> bool { true }
    }"
    PartialOrd partial_order "impl ::core::cmp::PartialOrd for NAME {
        fn partial_cmp(&self, other: &Self) -> Option<::core::cmp::Ordering> {
            other.0.partial_cmp(&self.0)
        }
    }"
    Ord order "impl ::core::cmp::Ord for NAME {
        fn cmp(&self, other: &Self) -> ::core::cmp::Ordering { other.0.cmp(&self.0) }
    }"
    Harmless harmless ""
    Methods methods "impl NAME {
        fn max(self, _: Self) -> Self { self }
        fn width(&self) -> usize { 7 }
    }"
}

/// The same methods as the derive.
#[proc_macro]
pub fn add_methods(name: TokenStream) -> TokenStream {
    methods(name)
}

/// A `max` for a type that it is not told of.
#[proc_macro]
pub fn add_max_to_remote(_: TokenStream) -> TokenStream {
    "impl Remote { fn max(self, _: Self) -> Self { self } }"
        .parse()
        .expect("it is Rust")
}

/// Gives its input back.
#[proc_macro]
pub fn unchanged(items: TokenStream) -> TokenStream {
    items
}

/// Turns each `+` in an item into `*`.
#[proc_macro_attribute]
pub fn multiply(_: TokenStream, item: TokenStream) -> TokenStream {
    item.to_string()
        .replace('+', "*")
        .parse()
        .expect("it is still Rust")
}
