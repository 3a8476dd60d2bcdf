//! Zeroes new memory. Direct3D 12 promises that and wgpu relies on it, but wine leaves it to
//! Vulkan, which does not.

use crate::{Function, wrap};
use ash::vk;
use std::{mem, ptr};

/// wgpu needs it only of one small buffer, and to touch the large heaps would cost their whole
/// size.
const MAX_BYTES: u64 = 1 << 20;

pub(crate) fn allocate(found: Function) -> Function {
    wrap!(
        found,
        vk::PFN_vkAllocateMemory,
        |real,
         device: vk::Device,
         info: *const vk::MemoryAllocateInfo<'_>,
         allocator: *const vk::AllocationCallbacks<'_>,
         memory: *mut vk::DeviceMemory|
         -> vk::Result {
            // SAFETY: the arguments are the caller's, and nothing else has the new memory yet.
            unsafe {
                let result = real(device, info, allocator, memory);
                if result == vk::Result::SUCCESS && (*info).allocation_size <= MAX_BYTES {
                    zero(device, *memory, (*info).allocation_size);
                }
                result
            }
        }
    )
}

/// All of a software driver's memory can be mapped.
unsafe fn zero(device: vk::Device, memory: vk::DeviceMemory, bytes: u64) {
    let find = crate::FIND_IN_DEVICE
        .get()
        .expect("the loader asks for it before it makes a device");
    // SAFETY: each function is called as its name's type, and the mapping has `bytes` bytes.
    unsafe {
        let map = mem::transmute::<Function, vk::PFN_vkMapMemory>(
            find(device, c"vkMapMemory".as_ptr()).unwrap(),
        );
        let unmap = mem::transmute::<Function, vk::PFN_vkUnmapMemory>(
            find(device, c"vkUnmapMemory".as_ptr()).unwrap(),
        );
        let mut start = ptr::null_mut();
        map(
            device,
            memory,
            0,
            bytes,
            vk::MemoryMapFlags::empty(),
            &mut start,
        )
        .result()
        .unwrap();
        start.cast::<u8>().write_bytes(0, bytes as usize);
        unmap(device, memory);
    }
}
