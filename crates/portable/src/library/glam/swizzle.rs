//! Swizzles, such as `v.zyx()`. rustc has already refused those that name a field which the vector
//! lacks.

use super::families::{Record, Vector, at, build};
use ambidex_macros::library;

/// The indices of the fields that a swizzle names, a byte each.
fn fields(name: &str) -> usize {
    name.chars()
        .rev()
        .filter_map(|letter| "xyzw".find(letter))
        .fold(0, |fields, index| fields << 8 | index)
}

#[library]
fn swizzled<V: Vector, R: Record<Field = V::Field>>(v: V, fields: usize) -> R {
    build(|index| at(v, fields >> (8 * index) & 3))
}

macro_rules! swizzles {
    ($($result:ident: $($name:ident)*;)*) => {
        #[library(Swizzles)]
        impl<V: Vector> V {
            $($(fn $name(self) -> V::$result {
                swizzled(self, constant!(fields(stringify!($name))))
            })*)*
        }
    };
}

swizzles! {
    Two:
    xx xy xz xw yx yy yz yw zx zy zz zw wx wy wz ww;
    Three:
    xxx xxy xxz xxw xyx xyy xyz xyw xzx xzy xzz xzw xwx xwy xwz xww yxx yxy yxz yxw yyx yyy yyz yyw
    yzx yzy yzz yzw ywx ywy ywz yww zxx zxy zxz zxw zyx zyy zyz zyw zzx zzy zzz zzw zwx zwy zwz zww
    wxx wxy wxz wxw wyx wyy wyz wyw wzx wzy wzz wzw wwx wwy wwz www;
    Four:
    xxxx xxxy xxxz xxxw xxyx xxyy xxyz xxyw xxzx xxzy xxzz xxzw xxwx xxwy xxwz xxww xyxx xyxy xyxz
    xyxw xyyx xyyy xyyz xyyw xyzx xyzy xyzz xyzw xywx xywy xywz xyww xzxx xzxy xzxz xzxw xzyx xzyy
    xzyz xzyw xzzx xzzy xzzz xzzw xzwx xzwy xzwz xzww xwxx xwxy xwxz xwxw xwyx xwyy xwyz xwyw xwzx
    xwzy xwzz xwzw xwwx xwwy xwwz xwww yxxx yxxy yxxz yxxw yxyx yxyy yxyz yxyw yxzx yxzy yxzz yxzw
    yxwx yxwy yxwz yxww yyxx yyxy yyxz yyxw yyyx yyyy yyyz yyyw yyzx yyzy yyzz yyzw yywx yywy yywz
    yyww yzxx yzxy yzxz yzxw yzyx yzyy yzyz yzyw yzzx yzzy yzzz yzzw yzwx yzwy yzwz yzww ywxx ywxy
    ywxz ywxw ywyx ywyy ywyz ywyw ywzx ywzy ywzz ywzw ywwx ywwy ywwz ywww zxxx zxxy zxxz zxxw zxyx
    zxyy zxyz zxyw zxzx zxzy zxzz zxzw zxwx zxwy zxwz zxww zyxx zyxy zyxz zyxw zyyx zyyy zyyz zyyw
    zyzx zyzy zyzz zyzw zywx zywy zywz zyww zzxx zzxy zzxz zzxw zzyx zzyy zzyz zzyw zzzx zzzy zzzz
    zzzw zzwx zzwy zzwz zzww zwxx zwxy zwxz zwxw zwyx zwyy zwyz zwyw zwzx zwzy zwzz zwzw zwwx zwwy
    zwwz zwww wxxx wxxy wxxz wxxw wxyx wxyy wxyz wxyw wxzx wxzy wxzz wxzw wxwx wxwy wxwz wxww wyxx
    wyxy wyxz wyxw wyyx wyyy wyyz wyyw wyzx wyzy wyzz wyzw wywx wywy wywz wyww wzxx wzxy wzxz wzxw
    wzyx wzyy wzyz wzyw wzzx wzzy wzzz wzzw wzwx wzwy wzwz wzww wwxx wwxy wwxz wwxw wwyx wwyy wwyz
    wwyw wwzx wwzy wwzz wwzw wwwx wwwy wwwz wwww;
}
