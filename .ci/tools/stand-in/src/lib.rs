//! A Vulkan driver that passes each call on to the one in `STAND_IN_FOR`, but shows it as a GPU of
//! no known make. Ambidex then writes the code that unknown hardware gets. It can also lose work,
//! as `losses.rs` says.
#![allow(
    clippy::missing_safety_doc,
    reason = "Vulkan's specification says how each function may be called"
)]

mod losses;
mod zeroing;

use ash::vk;
use libloading::Library;
use std::{
    env,
    ffi::{CStr, c_char},
    sync::{LazyLock, OnceLock},
};

const NAME: &CStr = c"stand-in";

/// Wraps one of the real driver's functions. `body` calls it as `real`.
macro_rules! wrap {
    (
        $found:expr, $pointer:ty,
        |$real:ident $(, $name:ident: $ty:ty)*| $(-> $result:ty)? $body:block
    ) => {{
        static REAL: std::sync::OnceLock<$pointer> = std::sync::OnceLock::new();
        unsafe extern "system" fn wrapper($($name: $ty),*) $(-> $result)? {
            let $real = REAL.get().expect("it is set before the wrapper is given out");
            $body
        }
        // SAFETY: the function was found under the name that Vulkan gives this type, and is called
        // as that type.
        unsafe {
            REAL.get_or_init(|| std::mem::transmute::<crate::Function, $pointer>($found));
            std::mem::transmute::<$pointer, crate::Function>(wrapper)
        }
    }};
}
use wrap;

type Function = unsafe extern "system" fn();

/// The real driver's `vkGetDeviceProcAddr`.
static FIND_IN_DEVICE: OnceLock<vk::PFN_vkGetDeviceProcAddr> = OnceLock::new();

static DRIVER: LazyLock<Library> = LazyLock::new(|| {
    let path = env::var_os("STAND_IN_FOR").expect("STAND_IN_FOR names a Vulkan driver's library");
    // SAFETY: a Vulkan driver is made to be loaded.
    unsafe { Library::new(path) }.expect("the driver loads")
});

#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(
    version: &mut u32,
) -> vk::Result {
    // Later versions need more entry points than these three.
    *version = (*version).min(5);
    type Negotiate = unsafe extern "system" fn(&mut u32) -> vk::Result;
    // SAFETY: this is the same function of the real driver.
    unsafe {
        DRIVER
            .get::<Negotiate>(b"vk_icdNegotiateLoaderICDInterfaceVersion")
            .unwrap()(version)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: the arguments are the caller's.
    unsafe { look_up(b"vk_icdGetInstanceProcAddr", instance, name) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: the arguments are the caller's.
    unsafe { look_up(b"vk_icdGetPhysicalDeviceProcAddr", instance, name) }
}

unsafe fn look_up(
    entry_point: &[u8],
    instance: vk::Instance,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: both of the driver's entry points have this signature, and Vulkan's names are C
    // strings.
    unsafe {
        let find = DRIVER
            .get::<vk::PFN_vkGetInstanceProcAddr>(entry_point)
            .ok()?;
        Some(replace(CStr::from_ptr(name), find(instance, name)?))
    }
}

/// What to give out in place of the driver's function of this name.
fn replace(name: &CStr, found: Function) -> Function {
    match name.to_bytes() {
        b"vkGetDeviceProcAddr" => {
            wrap!(
                found,
                vk::PFN_vkGetDeviceProcAddr,
                |real, device: vk::Device, name: *const c_char| -> Option<Function> {
                    FIND_IN_DEVICE.get_or_init(|| *real);
                    // SAFETY: the arguments are the caller's.
                    unsafe { Some(replace(CStr::from_ptr(name), real(device, name)?)) }
                }
            )
        }
        b"vkGetPhysicalDeviceProperties" => wrap!(
            found,
            vk::PFN_vkGetPhysicalDeviceProperties,
            |real, device: vk::PhysicalDevice, properties: *mut vk::PhysicalDeviceProperties| {
                // SAFETY: the arguments are the caller's, and the driver fills the structure.
                unsafe {
                    real(device, properties);
                    disguise(&mut *properties);
                }
            }
        ),
        b"vkGetPhysicalDeviceProperties2" | b"vkGetPhysicalDeviceProperties2KHR" => {
            wrap!(
                found,
                vk::PFN_vkGetPhysicalDeviceProperties2,
                |real,
                 device: vk::PhysicalDevice,
                 properties: *mut vk::PhysicalDeviceProperties2<'_>| {
                    // SAFETY: the arguments are the caller's, and the driver fills the chain of
                    // structures.
                    unsafe {
                        real(device, properties);
                        disguise(&mut (*properties).properties);
                        rename_driver((*properties).p_next.cast());
                    }
                }
            )
        }
        b"vkAllocateMemory" => zeroing::allocate(found),
        other => losses::replace(other, found),
    }
}

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    *properties = properties.device_name(NAME).unwrap();
    properties.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
    properties.vendor_id = 0xfffe;
}

/// `link` starts a chain of Vulkan's structures.
unsafe fn rename_driver(mut link: *mut vk::BaseOutStructure<'_>) {
    while !link.is_null() {
        // SAFETY: each link starts with this header, which gives its type.
        unsafe {
            if (*link).s_type == vk::StructureType::PHYSICAL_DEVICE_DRIVER_PROPERTIES {
                let driver = &mut *link.cast::<vk::PhysicalDeviceDriverProperties<'_>>();
                *driver = driver.driver_name(NAME).unwrap().driver_info(NAME).unwrap();
            }
            link = (*link).p_next;
        }
    }
}
