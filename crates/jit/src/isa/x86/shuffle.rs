//! Moving lanes about.

use super::{
    codes,
    inst::*,
    select::{Registers, Selector},
};
use crate::vir::{Ty, Value};
use ambidex_core::ir::Type;
use iced_x86::Code::*;
use smallvec::SmallVec;

/// Where a 32-bit lane of a result comes from.
#[derive(Clone, Copy)]
pub struct Pick {
    pub source: Reg,
    pub lane: u32,
}

pub type Picks = SmallVec<[Pick; 16]>;

fn sources(picks: &Picks) -> Registers {
    let mut sources = Registers::new();
    for &Pick { source, .. } in picks {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}

/// The places in the result that a source fills, each with the lane that goes there.
fn moves(picks: &Picks, source: Reg) -> impl Iterator<Item = (u32, u32)> + Clone {
    (0..)
        .zip(picks)
        .filter(move |(_, pick)| pick.source == source)
        .map(|(place, pick)| (place, pick.lane))
}

fn bit_set(lanes: impl Iterator<Item = u32>) -> u32 {
    lanes.fold(0, |set, lane| set | 1 << lane)
}

impl Selector<'_> {
    pub fn shuffle(&mut self, ty: Ty, sources: &[Value], picks: &[u32]) -> Registers {
        let lanes = self.lanes_per_part(ty);
        let words = ty.lane_bytes() / 4;
        let source_lanes = self.program.ty(sources[0]).lanes;
        let part = |picks: &[u32]| {
            let mut wanted = Picks::new();
            for &pick in picks {
                let source = self.reg(
                    sources[(pick / source_lanes) as usize],
                    (pick % source_lanes / lanes) as usize,
                );
                wanted.extend((0..words).map(|word| Pick {
                    source,
                    lane: pick % lanes * words + word,
                }));
            }
            self.permute(wanted)
        };
        picks.chunks(lanes as usize).map(part).collect()
    }

    pub fn insert(&mut self, vector: Value, scalar: Value, lane: u32) -> Registers {
        let ty = self.program.ty(vector);
        let lanes = self.lanes_per_part(ty);
        let words = ty.lane_bytes() / 4;
        let mut parts: Registers = (0..self.count(ty))
            .map(|part| self.reg(vector, part))
            .collect();
        let part = &mut parts[(lane / lanes) as usize];
        let spread = self.broadcast(scalar);
        // Vectors are built from the first lane up, so the first of a part has nothing to keep.
        *part = match lane % lanes {
            0 => spread,
            within => {
                self.blend_lanes(*part, spread, bit_set(within * words..(within + 1) * words))
            }
        };
        parts
    }

    /// `second` in the lanes of `set`, and `first` in the rest.
    fn blend_lanes(&mut self, first: Reg, second: Reg, set: u32) -> Reg {
        if !self.has_mask_registers() {
            return self.make(
                VEX_Vblendps_ymm_ymm_ymmm256_imm8,
                [Arg::Use(first), Arg::Any(second), Arg::Imm(set.into())],
            );
        }
        let mask = self.mask_of_bits(set as u16);
        let result = self.make(codes::BLEND[0], [Arg::Use(first), Arg::Any(second)]);
        self.last().mask = Some(WriteMask::keeping(mask));
        result
    }

    fn lane_numbers(&mut self, number: impl Fn(u32) -> u32) -> Mem {
        self.pooled_lanes(Ty::new(Type::I32, self.extension.lanes()), |lane| {
            number(lane).into()
        })
    }

    pub fn permute(&mut self, mut picks: Picks) -> Reg {
        if let Some(mixed) = self.mix_quads(&picks) {
            return mixed;
        }
        // Sources are merged while one instruction takes two. Those that are left each move their
        // own lanes, and are blended.
        while self.merge_two(&mut picks) {}
        let sources = sources(&picks);
        let placed: Registers = sources
            .iter()
            .map(|&it| self.place_lanes(&picks, it))
            .collect();
        let mut result = placed[0];
        for (&source, &next) in sources.iter().zip(&placed).skip(1) {
            let places = bit_set(moves(&picks, source).map(|(place, _)| place));
            result = self.blend_lanes(result, next, places);
        }
        result
    }

    /// One `vshufps`, if each quad takes the same two lanes from that quad of one source, and then
    /// two from another.
    fn mix_quads(&mut self, picks: &Picks) -> Option<Reg> {
        let first = picks[0].source;
        let second = picks[2].source;
        let pattern = &picks[..4];
        let fits = |(place, pick): (u32, &Pick)| {
            let wanted = pattern[place as usize % 4].lane;
            let source = if place % 4 < 2 { first } else { second };
            wanted < 4 && pick.source == source && pick.lane == place / 4 * 4 + wanted
        };
        (first != second && (0..).zip(picks).all(fits))
            .then(|| self.shuffle_quads([first, second], pattern.iter().map(|pick| pick.lane)))
    }

    fn shuffle_quads(
        &mut self,
        [first, second]: [Reg; 2],
        lanes: impl DoubleEndedIterator<Item = u32>,
    ) -> Reg {
        let selector = lanes
            .rev()
            .fold(0, |selector, lane| selector << 2 | i64::from(lane));
        self.make(
            codes::SHUFFLE_QUADS,
            [Arg::Use(first), Arg::Any(second), Arg::Imm(selector)],
        )
    }

    /// Puts what is wanted of two sources in one register with one instruction, if there are two
    /// that allow it.
    fn merge_two(&mut self, picks: &mut Picks) -> bool {
        let sources = sources(picks);
        if self.has_mask_registers() {
            let [first, second, ..] = sources[..] else {
                return false;
            };
            let numbers = self.lane_numbers(|place| {
                // The lanes of the second source are numbered after those of the first.
                let Pick { source, lane } = picks[place as usize];
                if source == second { 16 + lane } else { lane }
            });
            let numbers = self.make(codes::LOAD, [Arg::Mem(numbers)]);
            let merged = self.modify(
                numbers,
                EVEX_Vpermi2ps_zmm_k1z_zmm_zmmm512b32,
                [Arg::Use(first), Arg::Any(second)],
            );
            for (place, pick) in (0..)
                .zip(picks)
                .filter(|(_, pick)| pick.source == first || pick.source == second)
            {
                *pick = Pick {
                    source: merged,
                    lane: place,
                };
            }
            return true;
        }
        let moving: Registers = sources
            .into_iter()
            .filter(|&source| moves(picks, source).any(|(place, lane)| place != lane))
            .collect();
        let used = |source, modulus| bit_set(moves(picks, source).map(|(_, lane)| lane % modulus));
        let pairs = || {
            (0..moving.len())
                .flat_map(|first| (first + 1..moving.len()).map(move |second| (first, second)))
        };
        let find = |fits: &dyn Fn(Reg, Reg) -> bool| {
            pairs()
                .map(|(a, b)| [moving[a], moving[b]])
                .find(|&[a, b]| fits(a, b))
        };
        // Two sources that want no lane in common are blended before they move.
        if let Some([first, second]) = find(&|a, b| used(a, 8) & used(b, 8) == 0) {
            let merged = self.blend_lanes(first, second, used(second, 8));
            picks
                .iter_mut()
                .filter(|pick| pick.source == first || pick.source == second)
                .for_each(|pick| pick.source = merged);
            return true;
        }
        // `vshufps` takes any two lanes from each source, the same in both halves.
        let Some(pair) = find(&|a, b| used(a, 4).count_ones() <= 2 && used(b, 4).count_ones() <= 2)
        else {
            return false;
        };
        let taken = pair.map(|source| [used(source, 4).trailing_zeros(), used(source, 4).ilog2()]);
        let merged = self.shuffle_quads(pair, taken.into_iter().flatten());
        for pick in picks {
            if let Some(side) = pair.iter().position(|&source| source == pick.source) {
                let within = if pick.lane % 4 == taken[side][0] {
                    0
                } else {
                    1
                };
                *pick = Pick {
                    source: merged,
                    lane: pick.lane / 4 * 4 + 2 * side as u32 + within,
                };
            }
        }
        true
    }

    /// Moves the lanes that are wanted of one source to their places.
    fn place_lanes(&mut self, picks: &Picks, source: Reg) -> Reg {
        let moves = moves(picks, source);
        let lane_for = |place: u32| {
            if picks[place as usize].source == source {
                picks[place as usize].lane
            } else {
                place
            }
        };
        if moves.clone().all(|(place, lane)| place == lane) {
            return source;
        }
        let is_avx2 = !self.has_mask_registers();
        if is_avx2 && moves.clone().all(|(place, lane)| place / 4 == lane / 4) {
            let numbers = self.lane_numbers(|place| lane_for(place) % 4);
            return self.make(
                VEX_Vpermilps_ymm_ymm_ymmm256,
                [Arg::Use(source), Arg::Mem(numbers)],
            );
        }
        if is_avx2
            && (0..4).all(|pair| {
                lane_for(2 * pair) % 2 == 0 && lane_for(2 * pair + 1) == lane_for(2 * pair) + 1
            })
        {
            let selector = (0..4)
                .map(|pair| i64::from(lane_for(2 * pair) / 2) << (2 * pair))
                .sum();
            return self.make(
                VEX_Vpermpd_ymm_ymmm256_imm8,
                [Arg::Any(source), Arg::Imm(selector)],
            );
        }
        let numbers = self.lane_numbers(lane_for);
        let numbers = self.load_pooled(numbers);
        self.make(codes::PERMUTE, [Arg::Use(numbers), Arg::Any(source)])
    }

    /// Two or four registers whose lanes fit so many bytes, side by side in one. It is for AVX2.
    pub fn pack_parts(&mut self, parts: &[Reg], bytes: u32) -> Reg {
        let words: Registers = parts
            .chunks(2)
            .map(|pair| {
                self.make(
                    VEX_Vpackusdw_ymm_ymm_ymmm256,
                    [Arg::Use(pair[0]), Arg::Any(pair[1])],
                )
            })
            .collect();
        let packed = match bytes {
            1 => self.make(
                VEX_Vpackuswb_ymm_ymm_ymmm256,
                [Arg::Use(words[0]), Arg::Any(words[words.len() - 1])],
            ),
            _ => words[0],
        };
        // Each half of the register has packed its own half of every part.
        self.permute(
            (0..8)
                .map(|lane| Pick {
                    source: packed,
                    lane: lane / bytes % 2 * 4 + lane / bytes / 2 * bytes + lane % bytes,
                })
                .collect(),
        )
    }

    /// The low bytes of each lane, side by side at the start of the register. It is for AVX2.
    pub fn pack_low_bytes(&mut self, vector: Reg, bytes: u32) -> Reg {
        let numbers = self.pooled(
            (0..32)
                .map(|byte| (byte % 16 / bytes % 4 * 4 + byte % bytes) as u8)
                .collect(),
        );
        let packed = self.make(
            VEX_Vpshufb_ymm_ymm_ymmm256,
            [Arg::Use(vector), Arg::Mem(numbers)],
        );
        self.permute(
            (0..8)
                .map(|lane| Pick {
                    source: packed,
                    lane: lane / bytes % 2 * 4 + lane % bytes,
                })
                .collect(),
        )
        .at(Width::Xmm)
    }
}
