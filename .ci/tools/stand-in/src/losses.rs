//! Loses work and reports success, which is how wgpu shows a command buffer that Metal's watchdog
//! has ended. A test opens this library too, and calls the exported functions.

use crate::{Function, wrap};
use ash::vk;
use std::{slice, sync::Mutex};

#[derive(Clone, Copy, PartialEq)]
enum Plan {
    None,
    /// After this many submissions, one runs nothing.
    Submission(u32),
    /// After this many dispatches, a command buffer is cut short.
    Dispatch(u32),
    /// This command buffer records no more dispatches.
    Cutting(vk::CommandBuffer),
    Done,
}

static PLAN: Mutex<Plan> = Mutex::new(Plan::None);

#[unsafe(no_mangle)]
pub extern "C" fn lose_submission(after: u32) {
    *PLAN.lock().unwrap() = Plan::Submission(after);
}

#[unsafe(no_mangle)]
pub extern "C" fn lose_dispatches(after: u32) {
    *PLAN.lock().unwrap() = Plan::Dispatch(after);
}

/// Ends the plan, and tells whether it lost anything.
#[unsafe(no_mangle)]
pub extern "C" fn stop_losing() -> bool {
    matches!(
        std::mem::replace(&mut *PLAN.lock().unwrap(), Plan::None),
        Plan::Cutting(_) | Plan::Done
    )
}

fn loses_submission() -> bool {
    let mut plan = PLAN.lock().unwrap();
    let Plan::Submission(after) = *plan else {
        return false;
    };
    *plan = after.checked_sub(1).map_or(Plan::Done, Plan::Submission);
    after == 0
}

fn loses_dispatch(commands: vk::CommandBuffer) -> bool {
    let mut plan = PLAN.lock().unwrap();
    if let Plan::Dispatch(after) = *plan {
        *plan = after
            .checked_sub(1)
            .map_or(Plan::Cutting(commands), Plan::Dispatch);
    }
    *plan == Plan::Cutting(commands)
}

pub(crate) fn replace(name: &[u8], found: Function) -> Function {
    match name {
        b"vkQueueSubmit" => wrap!(
            found,
            vk::PFN_vkQueueSubmit,
            |real,
             queue: vk::Queue,
             count: u32,
             batches: *const vk::SubmitInfo<'_>,
             fence: vk::Fence|
             -> vk::Result {
                // SAFETY: the arguments are the caller's, but for command buffers that are left
                // out.
                unsafe {
                    if count == 0 || !loses_submission() {
                        return real(queue, count, batches, fence);
                    }
                    let batches = slice::from_raw_parts(batches, count as usize);
                    let emptied: Vec<_> = batches
                        .iter()
                        .map(|batch| batch.command_buffers(&[]))
                        .collect();
                    real(queue, count, emptied.as_ptr(), fence)
                }
            }
        ),
        b"vkCmdDispatch" => {
            wrap!(
                found,
                vk::PFN_vkCmdDispatch,
                |real, commands: vk::CommandBuffer, x: u32, y: u32, z: u32| {
                    if !loses_dispatch(commands) {
                        // SAFETY: the arguments are the caller's.
                        unsafe { real(commands, x, y, z) }
                    }
                }
            )
        }
        b"vkCmdDispatchIndirect" => wrap!(
            found,
            vk::PFN_vkCmdDispatchIndirect,
            |real, commands: vk::CommandBuffer, buffer: vk::Buffer, offset: u64| {
                if !loses_dispatch(commands) {
                    // SAFETY: the arguments are the caller's.
                    unsafe { real(commands, buffer, offset) }
                }
            }
        ),
        b"vkEndCommandBuffer" => {
            wrap!(
                found,
                vk::PFN_vkEndCommandBuffer,
                |real, commands: vk::CommandBuffer| -> vk::Result {
                    let mut plan = PLAN.lock().unwrap();
                    if *plan == Plan::Cutting(commands) {
                        *plan = Plan::Done;
                    }
                    // SAFETY: the argument is the caller's.
                    unsafe { real(commands) }
                }
            )
        }
        _ => found,
    }
}
