//! Where a kernel's local arrays live.

use crate::{Profile, pieces::Piece, schedule::Purpose};
use ambidex_core::ir::{Function, MemoryKind};
use rustc_hash::FxHashMap;

/// An element takes a word at least, so this holds 64 KiB of any type.
const MAX_BYTES: u64 = 256 << 10;
/// What WGSL promises. A driver reserves private memory for every invocation that the GPU can hold
/// at once, and NVIDIA's loses the device when that is too much.
pub(crate) const MAX_PRIVATE_BYTES: u64 = 8 << 10;
/// llvmpipe takes seconds to compile larger private arrays.
const MAX_SOFTWARE_PRIVATE_BYTES: u64 = 1 << 10;
/// With more than this for each invocation, workgroup memory would limit how many run at once.
const MAX_WORKGROUP_BYTES: u64 = 96;
/// Few invocations fit in the buffer, and small workgroups spread them over the GPU.
const BUFFER_INVOCATIONS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Locals {
    Private,
    /// In workgroup memory, interleaved by invocation.
    Workgroup,
    /// In a buffer, which has a part for each workgroup of a dispatch. A part is interleaved by
    /// invocation.
    Buffer {
        group_bytes: u64,
        most_groups: u64,
    },
}

/// The size of a memory in words, if it is a local array.
pub(crate) fn local_words(kind: &MemoryKind) -> u32 {
    match *kind {
        MemoryKind::Local { ty, len } => len.max(1).saturating_mul(ty.bits().div_ceil(32)),
        _ => 0,
    }
}

/// The size of the local arrays that a point uses.
pub(crate) fn bytes(function: &Function) -> u64 {
    let mut sizes = FxHashMap::default();
    function.walk_accesses(|access, _| {
        sizes.insert(
            access.memory,
            4 * u64::from(local_words(&function.memories[access.memory].kind)),
        );
    });
    sizes.values().sum()
}

impl Locals {
    /// Also gives the size of a workgroup, which is at most `invocations`. A tile keeps its size.
    pub fn place(
        function: &Function,
        invocations: u32,
        purpose: Purpose,
        profile: &Profile,
    ) -> (Self, u32) {
        let bytes = bytes(function);
        let fitting = |room: u64| room.checked_div(bytes).unwrap_or(0);
        let at_most = |limit: u64| {
            if function.cooperative {
                invocations
            } else {
                invocations.min(1 << limit.clamp(1, 1 << 16).ilog2())
            }
        };

        let in_workgroup = fitting(profile.limits.max_compute_workgroup_storage_size.into());
        let worthwhile = if profile.software {
            in_workgroup >= 4
        } else {
            bytes <= MAX_WORKGROUP_BYTES && in_workgroup >= 64
        };
        if worthwhile && !function.cooperative {
            return (Self::Workgroup, at_most(in_workgroup));
        }
        let most_private = if profile.software {
            MAX_SOFTWARE_PRIVATE_BYTES
        } else {
            MAX_PRIVATE_BYTES
        };
        // An export has no buffer for them.
        if bytes <= most_private || purpose == Purpose::Export {
            return (Self::Private, invocations);
        }
        let room = (profile.binding_bytes() as u64).min(profile.limits.max_buffer_size);
        let room = room.min(if profile.software {
            32 << 20
        } else {
            256 << 20
        });
        let invocations = at_most(fitting(room).min(BUFFER_INVOCATIONS.into()));
        let group_bytes = bytes * u64::from(invocations);
        (
            Self::Buffer {
                group_bytes,
                most_groups: (room / group_bytes).max(1),
            },
            invocations,
        )
    }

    /// The most bytes for each point.
    pub fn limit(self) -> u64 {
        if self == Self::Private {
            MAX_PRIVATE_BYTES
        } else {
            MAX_BYTES
        }
    }

    /// Whether one dispatch can have this many workgroups on each axis.
    pub fn have_room_for(self, groups: [usize; 3]) -> bool {
        match self {
            Self::Buffer { most_groups, .. } => {
                groups.iter().product::<usize>() as u64 <= most_groups
            }
            _ => true,
        }
    }

    /// The size of the buffer that these pieces use in turn, if they need one.
    pub fn buffer_bytes(self, pieces: &[Piece]) -> Option<usize> {
        let Self::Buffer {
            group_bytes,
            most_groups,
        } = self
        else {
            return None;
        };
        let groups = pieces
            .iter()
            .map(|piece| {
                piece
                    .groups
                    .iter()
                    .map(|&count| u64::from(count))
                    .product::<u64>()
            })
            .max()?;
        // A line of workgroups that is folded may end with some that have no points.
        Some((groups.min(most_groups) * group_bytes) as usize)
    }
}
