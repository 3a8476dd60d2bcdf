use ambidex::glam::*;
use ambidex::prelude::*;

record!(
    Vec2, Vec3, Vec3A, Vec4, Quat, IVec2, IVec3, IVec4, UVec2, UVec3, UVec4 => |v,
    sink| v.to_array().record(sink)
);
record!(BVec2, BVec3, BVec3A, BVec4, BVec4A => |mask, sink| mask.bitmask().record(sink));
record!(
    Mat2, Mat3, Mat3A, Mat4, Affine2, Affine3, Affine3A => |m, sink| m.to_cols_array().record(sink)
);

/// Inputs whose words are each drawn by `word`.
fn random<T: ambidex::Element, W: ambidex::Element>(
    mut word: impl FnMut(&mut fastrand::Rng) -> W,
) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(4);
    let words: Vec<W> = (0..60 * size_of::<T>() / size_of::<W>())
        .map(|_| word(&mut rng))
        .collect();
    ambidex::bytemuck::pod_collect_to_vec(&words)
}

fn ordinary<T: ambidex::Element>() -> Vec<T> {
    random(|rng| 4.0 * rng.f32() - 2.0)
}

fn special<T: ambidex::Element>() -> Vec<T> {
    random(|rng| [0.0, 0.0, 0.0, -0.0, 1.0, -2.5, 0.5, f32::INFINITY, f32::NAN][rng.usize(..9)])
}

fn integers<T: ambidex::Element>() -> Vec<T> {
    random(|rng| {
        if rng.u8(..12) == 0 {
            [i32::MIN, i32::MAX, -1, -9][rng.usize(..4)]
        } else {
            rng.i32(0..30)
        }
    })
}

macro_rules! float_vector {
    (
        $arithmetic:ident, $edges:ident, $functions:ident, $v:ident,
        |$a:ident, $b:ident, $c:ident| { $($particular:expr;)* }
    ) => {
        agree!($arithmetic, Rounded, 16, ordinary(), |[$a, $b, $c]: [$v; 3]| {
            [$a + $b, $a - $b, $a * $b, $a / $b];
            [$a + $c.x, $a - $c.x, $a * $c.x, $a / $c.x];
            [$c.x + $a, $c.x - $a, $c.x * $a, $c.x / $a];
            [$a % $b, $a.rem_euclid($b), $a.div_euclid($b), -$a];
            { let mut v = $a; v %= $b; [v, $a % $c.x, $c.x % $a] };
            { let mut v = $a; v += $b; v *= $c.y; v -= 1.0; v /= $c; v.x += v.y; v[1] = v[0]; v };
            [$a, $b, $c].iter().sum::<$v>() + [$a, $b].into_iter().product::<$v>();
            $a[($b.x + 2.0) as usize];
            [
                $a.dot($b),
                $a.length(),
                $a.length_squared(),
                $a.length_recip(),
                $a.distance($b),
                $a.distance_squared($b),
            ];
            [$a.element_sum(), $a.element_product()];
            ($a.normalize(), ($a.normalize_and_length(), $a.normalize().is_normalized()));
            [
                $a.project_onto($b),
                $a.reject_from($b),
                $a.project_onto_normalized($b),
                $a.reject_from_normalized($b),
            ];
            [$a.fract(), $a.fract_gl(), $a.recip(), $a.abs().sqrt()];
            [
                $a.lerp($b, $c.x),
                $a.midpoint($b),
                $a.move_towards($b, $c.x + 2.0),
                $a.mul_add($b, $c),
            ];
            [
                $a.clamp_length(1.0, 2.0),
                $a.clamp_length_max(2.0),
                $a.clamp_length_min(2.0),
                $a.smoothstep($b, $c),
            ];
            [$a.reflect($b), $a.normalize().refract($b.normalize(), $c.x)];
            [$v::splat($a.y), $a.with_x($b.y), $a.map(|x| x * $c.x), $a.dot_into_vec($b)];
            [
                $v::from_array($a.to_array()),
                $v::from_slice(&$a.to_array()),
                $v::from($a.to_array()),
                $v::ONE + $v::default(),
            ];
            { let mut out = [0.0; 5]; $a.write_to_slice(&mut out); out };
            $($particular;)*
        });

        agree!($edges, Rounded, 16, special(), |[$a, $b, $c]: [$v; 3]| {
            [$a.min($b), $a.max($b), $a.clamp($b, $c), $a.saturate()];
            ([$a.min_element(), $a.max_element()], [$a.min_position(), $a.max_position()]);
            [$a.cmpeq($b), $a.cmpne($b), $a.cmplt($b), $a.cmple($b), $a.cmpgt($b), $a.cmpge($b)];
            [
                $a.cmplt($b) & $a.is_nan_mask(),
                $a.cmplt($b) | $b.is_finite_mask(),
                $a.cmplt($b) ^ !$c.is_negative_mask(),
            ];
            [
                $a.cmplt($b).any(),
                $a.cmple($b).all(),
                $a.cmplt($b).test(1),
                $a == $b,
                $a != $a,
                $a.is_nan(),
                $a.is_finite(),
            ];
            [$v::select($a.cmplt($b), $b, $c), $a.signum(), $a.copysign($b), $a.step($b)];
            [$a.floor(), $a.ceil(), $a.round(), $a.trunc()];
            ($a.try_normalize(), [$a.normalize_or($b), $a.normalize_or_zero()]);
            ($a.is_negative_bitmask(), $a.abs_diff_eq($b, 1.0));
        });

        agree!($functions, Close, 16, ordinary(), |[$a, $b, _]: [$v; 3]| {
            [$a.exp(), $a.exp2(), $a.ln(), $a.log2()];
            ($a.abs().powf($b.x), $a.sin_cos());
            [$a.sin(), $a.cos()];
        });
    };
}

float_vector!(
    vec2_arithmetic,
    vec2_edges,
    vec2_functions,
    Vec2,
    |a, b, c| {
        (
            [a.perp(), a.rotate(b), vec2(a.y, c.x), Vec2::new(b.y, b.x)],
            a.perp_dot(b),
        );
        (a.extend(c.x), (a.as_ivec2(), a.as_uvec2()));
        (a.yx(), (a.xyy(), a.yxyx()));
        {
            let (x, y) = a.into();
            Vec2::from((y, x))
        };
    }
);
float_vector!(
    vec3_arithmetic,
    vec3_edges,
    vec3_functions,
    Vec3,
    |a, b, c| {
        [
            a.cross(b),
            a.any_orthogonal_vector(),
            a.normalize().any_orthonormal_vector(),
            vec3(a.z, b.x, c.y),
        ];
        a.normalize().any_orthonormal_pair();
        ((a.extend(c.x), a.truncate()), (a.as_ivec3(), a.as_uvec3()));
        ((a.zx(), a.zyx()), (a.xxzy(), Vec3::from((a.yz(), c.z))));
        (
            a.to_homogeneous(),
            (Vec3::from_homogeneous(a.extend(c.x)), a.to_vec3a()),
        );
    }
);
float_vector!(
    vec3a_arithmetic,
    vec3a_edges,
    vec3a_functions,
    Vec3A,
    |a, b, c| {
        (
            vec3a(a.z, b.x, c.y),
            (Vec3::from(a), (a.cross(b), a.extend(c.x))),
        );
    }
);
float_vector!(
    vec4_arithmetic,
    vec4_edges,
    vec4_functions,
    Vec4,
    |a, b, c| {
        ((a.truncate(), a.with_w(c.w)), (a.as_ivec4(), a.as_uvec4()));
        ((a.wz(), a.xyz()), (a.wzyx(), vec4(a.w, b.z, c.y, 1.0)));
        [
            Vec4::from((a.xyz(), c.x)),
            Vec4::from((c.x, a.xyz())),
            Vec4::from((a.xy(), b.zw())),
            (a.zw(), 1.0, 2.0).into(),
        ];
    }
);

macro_rules! integer_vector {
    ($name:ident, $v:ident, |$a:ident, $b:ident| { $($particular:expr;)* }) => {
        agree!($name, Bits, 16, integers(), |[$a, $b, c]: [$v; 3]| {
            [$a + $b, $a + c.x, c.x + $a];
            $a - $b;
            [$a * $b, $a * c.x, c.x * $a];
            [$a / $b, $a / c.x];
            [$a % $b, $a % c.x];
            [$a & $b, $a | c.x, $a ^ $b, !$a];
            [$a << 3, $a >> 2u32, $a << ($b & 7), $a >> ($b & 7)];
            { let mut v = $a & 63; v += 1; v *= v; v ^= $b; v >>= 1; v &= 0xff; v[1] = v.x; v };
            [$a.min($b), $a.max($b), $a.clamp($b, c), $v::select($a.cmplt($b), $b, c)];
            ([$a.min_element(), $a.max_element()], [$a.min_position(), $a.max_position()]);
            [$a.dot($b), $a.length_squared(), $a.element_sum(), $a.element_product()];
            ([$a.manhattan_distance($b), $a.chebyshev_distance($b)], $a == $b);
            [$a.cmpeq($b), $a.cmpne($b), $a.cmplt($b), $a.cmple($b), $a.cmpgt($b), $a.cmpge($b)];
            [$a.wrapping_add($b), $a.wrapping_sub($b), $a.wrapping_mul($b)];
            [$a.saturating_add($b), $a.saturating_sub($b), $a.saturating_mul($b)];
            [$a.checked_add($b), $a.checked_sub($b), $a.checked_mul($b)];
            ($a.checked_div($b), [$v::splat(c.y), $v::from($a.cmplt($b))]);
            $($particular;)*
        });
    };
}

integer_vector!(of_ivec2, IVec2, |a, b| {
    ([-a, a.abs(), a.signum(), a.perp()], a.perp_dot(b));
    (a.as_vec2(), (a.as_uvec2(), ivec2(a.y, b.x).extend(1)));
});
integer_vector!(of_ivec3, IVec3, |a, b| {
    (a.cross(b), a.distance_squared(b));
    [a.div_euclid(b), a.rem_euclid(b)];
    (a.as_vec3(), (a.zyx(), ivec3(a.y, b.x, 1).truncate()));
});
integer_vector!(of_ivec4, IVec4, |a, b| {
    (a.as_vec4(), (a.wzx(), ivec4(a.w, b.z, 1, 2)));
});
integer_vector!(of_uvec2, UVec2, |a, b| {
    (a.as_vec2(), (a.as_ivec2(), uvec2(a.y, b.x)));
});
integer_vector!(of_uvec3, UVec3, |a, b| {
    (a.as_vec3(), (a.yzx(), uvec3(a.z, b.x, 1)));
});
integer_vector!(of_uvec4, UVec4, |a, b| {
    (a.as_ivec4(), (a.yzwx(), uvec4(a.w, b.z, 1, 2)));
});

macro_rules! matrix {
    ($name:ident, $m:ident, |$a:ident, $b:ident| { $($particular:expr;)* }) => {
        agree!($name, Rounded, 17, ordinary(), |[$a, $b]: [$m; 2]| {
            $a * $b;
            ($a + $b - -$a) * 0.3 + 2.0 * $a / 7.0;
            {
                let mut m = $a;
                m *= $b;
                m += $m::IDENTITY;
                m -= $a;
                m *= 0.5;
                m.x_axis.y = 1.0;
                *m.col_mut(1) *= 2.0;
                m
            };
            [$a * $b.x_axis, $a.col(1), $a.row(1), $a.diagonal()];
            ($a.transpose().abs(), $a.determinant());
            ($a + $m::IDENTITY * 9.0).inverse();
            ($a + $m::IDENTITY * 9.0).try_inverse();
            ($a * 0.0).inverse_or_zero()
                + $m::from_diagonal($b.y_axis.to_array().into())
                + $m::default();
            $m::from_cols_array(&$a.to_cols_array())
                + $m::from_cols_array_2d(&$b.to_cols_array_2d());
            [
                $a == $b,
                $a == $a.transpose().transpose(),
                $a.is_finite(),
                $a.is_nan(),
                $a.abs_diff_eq($b, 3.0),
            ];
            $($particular;)*
        });
    };
}

matrix!(of_mat2, Mat2, |a, b| {
    (
        Mat2::from_cols(b.y_axis, a.mul_vec2(b.x_axis)),
        mat2(a.y_axis, b.x_axis).mul_mat2(&b),
    );
});
matrix!(of_mat3, Mat3, |a, b| {
    Mat3::from_cols(b.z_axis, a.mul_vec3(b.x_axis), a.y_axis).mul_mat3(&b);
    [
        a.transform_point2(b.x_axis.xy()),
        a.transform_vector2(b.x_axis.xy()),
    ];
    Mat3::from_translation(a.x_axis.xy())
        * Mat3::from_scale(b.x_axis.xy())
        * Mat3::from_mat2(Mat2::from_mat3(a));
});
matrix!(of_mat3a, Mat3A, |a, b| {
    mat3a(
        b.z_axis,
        a.mul_vec3a(b.x_axis),
        a.transpose_mul_vec3a(b.y_axis),
    )
    .mul_mat3(&b);
    [
        a * b.x_axis.to_vec3(),
        a.mul_vec3(b.y_axis.into()),
        a.transpose_mul_vec3(b.y_axis.into()),
    ];
    [
        a.transform_point2(b.x_axis.xy()),
        a.transform_vector2(b.x_axis.xy()),
    ];
    Mat3A::from_translation(a.x_axis.xy())
        * Mat3A::from_scale(b.x_axis.xy())
        * Mat3A::from_mat2(Mat2::from_mat3a(a));
    Mat3::from(
        [
            Mat3A::from_mat4(Mat4::from_mat3a(a)),
            Mat3A::from(Mat3::from(b)),
        ]
        .iter()
        .product::<Mat3A>(),
    );
    a.mul_diagonal_scale(b.x_axis.into());
});
matrix!(of_mat4, Mat4, |a, b| {
    Mat4::from_cols(b.w_axis, a.mul_vec4(b.x_axis), a.y_axis, a.z_axis).mul_mat4(&b);
    [
        a.transform_point3(b.x_axis.xyz()),
        a.transform_vector3(b.x_axis.xyz()),
        a.project_point3(b.x_axis.xyz() * 0.01),
    ];
    Mat4::from_translation(a.x_axis.xyz())
        * Mat4::from_scale(b.x_axis.xyz())
        * Mat4::from_mat3(Mat3::from_mat4(a));
    Mat4::from_scale_rotation_translation(
        a.x_axis.xyz(),
        Quat::from_vec4(a.y_axis.normalize()),
        b.x_axis.xyz(),
    );
});

macro_rules! affine {
    (
        $name:ident, $ty:ident, $size:literal, $square:ident,
        |$a:ident, $b:ident| { $($particular:expr;)* }
    ) => {
        agree!($name, Close, 16, ordinary(), |[$a, $b]: [[f32; $size]; 2]| {
            {
                let $a = $ty::from_cols_array(&$a);
                let $b = $ty::from_cols_slice(&$b);
                [$a, $b].iter().product::<$ty>() * $a
            };
            {
                let mut m = $ty::from_cols_array(&$a);
                m *= $ty::default();
                m.x_axis.x += 9.0;
                m.y_axis.y += 9.0;
                m.z_axis *= 9.0;
                m
            };
            {
                let m = $ty::from_cols_array(&$a);
                m * ($square::from(m) * $ty::from_cols_array(&$b))
            };
            {
                let mut out = [0.0; 13];
                $ty::from_cols_array_2d(&$ty::from_cols_array(&$a).to_cols_array_2d())
                    .write_cols_to_slice(&mut out);
                out
            };
            {
                let m = $ty::from_cols_array(&$a);
                [
                    m.is_finite(),
                    m.is_nan(),
                    m == m * $ty::IDENTITY,
                    m.abs_diff_eq($ty::ZERO, 1.9),
                ]
            };
            $(
                {
                    let $a = $ty::from_cols_array(&$a);
                    let $b = $ty::from_cols_array(&$b);
                    $particular
                };
            )*
        });
    };
}

affine!(of_affine2, Affine2, 6, Mat3, |a, b| {
    [
        a.transform_point2(b.z_axis),
        Affine2::from_cols(b.y_axis, a.x_axis, a.z_axis).transform_vector2(b.x_axis),
    ];
    Affine2::from_scale_angle_translation(a.x_axis.abs() + 1.0, b.x_axis.x, b.translation)
        .inverse();
    Affine2::from_angle(a.x_axis.x)
        * Affine2::from_scale(b.x_axis)
        * Affine2::from_translation(b.y_axis);
    Affine2::from_mat3a(Mat3A::from(a) * b)
        * Affine2::from_angle_translation(b.x_axis.x, a.translation);
    {
        let (scale, angle, translation) = (a * b).to_scale_angle_translation();
        (scale, (angle, translation))
    };
});

macro_rules! affine_in_space {
    ($($name:ident $ty:ident $other:ident),*) => {$(
        affine!($name, $ty, 12, Mat4, |a, b| {
            [a.transform_point3(b.w_axis.xxz().to_array().into()), a.transform_vector3(Vec3::ONE)];
            $ty::from_rotation_x(a.w_axis.x)
                * $ty::from_rotation_y(a.w_axis.y)
                * $ty::from_rotation_z(b.w_axis.z);
            $ty::from_scale(Vec3::splat(a.x_axis.x))
                * $ty::from_translation(Vec3::Y)
                * $ty::from_axis_angle(Vec3::Z, b.x_axis.y);
            $ty::from($other::from_mat4(a.into()))
                * $ty::from_quat(Quat::from_rotation_y(b.x_axis.x));
            $ty::from_rotation_translation(
                Quat::from_rotation_y(a.x_axis.x),
                Vec3::splat(b.x_axis.x),
            )
            .inverse();
            {
                let scale = Vec3::new(a.x_axis.x, 2.0, 3.0);
                let q = Quat::from_rotation_z(b.x_axis.x);
                let (scale, q, translation) =
                    $ty::from_scale_rotation_translation(scale, q, Vec3::X)
                        .to_scale_rotation_translation();
                (scale, (q, translation))
            };
        });
    )*};
}

affine_in_space!(of_affine3 Affine3 Affine3A, of_affine3a Affine3A Affine3);

agree!(float_ext, Rounded, 16, ordinary(), |[a, b, c]: [f32; 3]| {
    [
        a.lerp(b, c),
        a.lerp_monotonic(b, c),
        FloatExt::lerp(a, b, c),
        f32::inverse_lerp(a, b, c),
        FloatExt::inverse_lerp(c, b, a),
        <f32 as FloatExt>::step(a, b),
    ];
    [
        a.remap(b, c, 1.0, 5.0),
        a.smoothstep(b, c),
        a.fract_gl(),
        a.step(b),
        a.saturate(),
        a.move_towards(b, c.abs()),
    ];
    [a, b].iter().map(|x| x.lerp(c, 0.25)).sum::<f32>();
});

fn rotations() -> Vec<[Quat; 3]> {
    ordinary::<[Quat; 3]>()
        .into_iter()
        .map(|three| three.map(Quat::normalize))
        .collect()
}

agree!(
    quaternions,
    Rounded,
    16,
    rotations(),
    |[a, b, c]: [Quat; 3]| {
        [a * b, a + b, (a - b) * 0.3, -a / 3.0];
        {
            let mut q = a;
            q *= b;
            q.w += 1.0;
            q.normalize()
        };
        [a * c.xyz(), a.mul_vec3(b.xyz())];
        [
            a.conjugate(),
            a.inverse(),
            a.lerp(b, c.x),
            Quat::from_xyzw(a.w, b.z, c.y, 1.0),
        ];
        (
            [a.dot(b), a.length(), a.length_squared()],
            [a.is_normalized(), a.is_finite(), a.is_nan(), a == b],
        );
        (
            Mat3::from_quat(a),
            [Quat::default(), quat(a.y, a.x, 0.0, 1.0)].map(|q| q.w),
        );
        Mat4::from_rotation_translation(a, b.xyz()) + Mat4::from_quat(c);
    }
);

agree!(angles, Close, 16, rotations(), |[a, b, c]: [Quat; 3]| {
    [
        Quat::from_rotation_x(a.x),
        Quat::from_rotation_y(a.y),
        Quat::from_rotation_z(a.z),
        a.slerp(b, c.x),
    ];
    [
        Quat::from_axis_angle(a.xyz().normalize(), b.x),
        Quat::from_scaled_axis(a.xyz()),
    ];
    Quat::from_rotation_arc(a.xyz().normalize(), b.xyz().normalize());
    [
        Quat::from_mat3(&Mat3::from_quat(a)),
        Quat::from_mat4(&Mat4::from_quat(b)),
    ];
    [
        Quat::from_mat3a(&Mat3A::from_quat(a)),
        Quat::from_affine3(&Affine3::from_quat(b)),
        Quat::from_affine3a(&Affine3A::from_quat(c)),
    ];
    (
        a.to_axis_angle(),
        (
            a.to_scaled_axis(),
            [a.angle_between(b), a.xyz().angle_between(b.xyz())],
        ),
    );
    [
        a.xyz().rotate_x(b.x),
        a.xyz().rotate_y(b.x),
        a.xyz().rotate_z(b.x),
        a.xyz().rotate_axis(Vec3::Y, b.x),
    ];
    (
        Vec2::from_angle(a.x),
        [a.xyz().xy().to_angle(), a.xyz().xy().angle_to(b.xyz().xy())],
    );
    [
        Mat2::from_angle(a.x),
        Mat2::from_scale_angle(b.xyz().xy(), a.x),
    ];
    Mat3::from_rotation_x(a.x)
        * Mat3::from_rotation_y(a.y)
        * Mat3::from_rotation_z(a.z)
        * Mat3::from_angle(a.w);
    Mat3::from_axis_angle(a.xyz().normalize(), b.x)
        * Mat3::from_scale_angle_translation(Vec2::ONE, c.x, c.xyz().xy());
    Mat4::from_rotation_x(a.x) * Mat4::from_rotation_y(a.y) * Mat4::from_rotation_z(a.z);
    Mat4::from_axis_angle(a.xyz().normalize(), b.x);
    [
        EulerRot::YXZ,
        EulerRot::ZXZ,
        EulerRot::XZYEx,
        EulerRot::YZYEx,
    ]
    .map(|order| Quat::from_euler(order, a.x, b.x, c.x));
    Mat4::from_euler(
        if a.x < 0.0 {
            EulerRot::XYZ
        } else {
            EulerRot::ZYXEx
        },
        a.y,
        b.y,
        c.y,
    );
    Mat3::from_euler(EulerRot::YZX, a.y, b.y, c.y);
});

agree!(masks, Bits, 8, integers(), |[a, b]: [UVec3; 2]| {
    {
        let mut mask = bvec3(a.x < 9, true, false);
        mask.set(b.x as usize % 4, a.y < 9);
        mask
    };
    a.cmplt(b).test(b.x as usize % 4);
    [
        BVec3::splat(a.x < 9) | BVec3::from_array([false, a.y < 9, true]),
        BVec3::default(),
        BVec3::TRUE & a.cmpge(b),
    ];
    (
        <[bool; 3]>::from(a.cmplt(b)),
        (
            BVec2::new(a.x < 9, b.x < 9) == BVec2::FALSE,
            Vec3::from(a.cmplt(b)),
        ),
    );
});
