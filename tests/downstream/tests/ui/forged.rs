//! Safe code has no way to hand lowering or a device what our macros did not write.

use compute::{
    __private::{probe::*, Launcher},
    prelude::*,
};

#[kernel]
fn double(_: &Space, x: &mut u64) {
    *x *= 2;
}

struct Forged;

impl __Generated for Forged {}

impl __Nominal for Forged {
    fn __info() -> __TypeInfo {
        loop {}
    }
}

impl __InSlice for Forged {
    type Plain = u8;
    type Access = __Reads;
}

impl __Lends<u64, __Reads> for Forged {
    fn lend<'a: 'launch, 'launch>(_: &'a Self, _: &mut Launcher<'launch>) {}
}

impl compute::KernelParameter for Forged {
    type Argument<'a> = ();

    fn __describe(_: &str, _: &mut __Choices<'_>) -> __KernelParam {
        loop {}
    }

    fn __pass<'a: 'launch, 'launch>(_: (), _: &mut Launcher<'launch>) {}
}

struct Unproved;

impl __Callee for Unproved {}

fn main() {
    let _ = __type::<compute::__private::probe::__Library>();
    let _ = __define(__type::<Unproved>(), b"", &[], None, || ());
}

fn launch(device: &Device, bytes: &mut [u8]) {
    let mut launch = Launcher::new(device, 1.into());
    launch.output::<u8>(bytes);
    let _ = launch.run(double::kernel());
    let _ = __kernel(|| double::__portable(__any(), __any()), false, |_| Vec::new());
    let _ = __Registered::new(Vec::new);
}
