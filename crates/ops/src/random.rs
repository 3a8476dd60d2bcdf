//! Random numbers from Philox4x32-10, which makes four words from a key and a counter.

use super::{numeric::Numeric, scalar::Scalar};
use ambidex::{Device, Output, Result, Space, kernel, portable};

/// A generator for kernels and for the host, which gives the same numbers on every device.
///
/// Each seed has 2⁶⁴ independent streams, and starting one costs nothing, so give each point its
/// own. It is not for cryptography.
///
/// ```
/// use ambidex::{ops::Random, prelude::*};
///
/// #[kernel]
/// fn roll(space: &Space, die: &mut u32, seed: u64) {
///     *die = 1 + Random::new(seed, space.index() as u64).below(6);
/// }
///
/// let mut dice = [0; 100];
/// roll::run(&Device::auto()?, 100, &mut dice, 42)?;
/// assert_eq!(dice[7], 1 + Random::new(42, 7).below(6));
/// # Ok::<(), ambidex::Error>(())
/// ```
#[portable]
#[derive(Clone, Copy, Debug)]
pub struct Random {
    seed: u64,
    stream: u64,
    /// The number of words drawn so far.
    position: u64,
    /// The rest of the current block, next word first.
    words: [u32; 4],
}

#[portable]
impl Random {
    /// The start of one stream of a seed.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self {
            seed,
            stream,
            position: 0,
            words: [0; 4],
        }
    }

    /// The next number: any integer of its type, or a float in `0..1`, all equally likely. A
    /// vector or an array draws one for each component.
    pub fn uniform<T: Numeric>(&mut self) -> T {
        T::from_components(|_| self.number())
    }

    fn number<T: Scalar>(&mut self) -> T {
        let low = self.word();
        let high = if T::BYTE_COUNT > 4 { self.word() } else { 0 };
        T::from_random_words(low, high)
    }

    /// The next integer below `bound`, all equally likely. A `bound` of zero is a fault, or a panic
    /// on the host.
    pub fn below(&mut self, bound: u32) -> u32 {
        assert!(bound > 0, "there is no number below zero");
        loop {
            let product = self.word() as u64 * bound as u64;
            // Rejecting a few low products leaves each result with equally many.
            if product as u32 >= bound || product as u32 >= bound.wrapping_neg() % bound {
                return (product >> 32) as u32;
            }
        }
    }

    /// The next number from the standard normal distribution. It goes through `ln` and `cos`, so
    /// its last bits may differ between devices.
    pub fn normal(&mut self) -> f32 {
        let radius = (-2.0 * (1.0 - self.uniform::<f32>()).ln()).sqrt();
        radius * (std::f32::consts::TAU * self.uniform::<f32>()).cos()
    }

    fn word(&mut self) -> u32 {
        if self.position & 3 == 0 {
            self.words = philox(self.seed, self.stream, self.position >> 2);
        }
        let [word, second, third, fourth] = self.words;
        self.words = [second, third, fourth, 0];
        self.position += 1;
        word
    }
}

#[portable]
fn philox(key: u64, stream: u64, block: u64) -> [u32; 4] {
    let mut words = [
        block as u32,
        (block >> 32) as u32,
        stream as u32,
        (stream >> 32) as u32,
    ];
    let mut low_key = key as u32;
    let mut high_key = (key >> 32) as u32;
    for _ in 0..10 {
        let first = words[0] as u64 * 0xd251_1f53;
        let second = words[2] as u64 * 0xcd9e_8d57;
        let first_high = (first >> 32) as u32;
        let second_high = (second >> 32) as u32;
        words = [
            second_high ^ words[1] ^ low_key,
            second as u32,
            first_high ^ words[3] ^ high_key,
            first as u32,
        ];
        low_key = low_key.wrapping_add(0x9e37_79b9);
        high_key = high_key.wrapping_add(0xbb67_ae85);
    }
    words
}

/// Fills `y` with what [`Random::uniform`] draws, one after another, from stream 0 of `seed`.
pub fn random<T: Numeric>(
    device: &Device,
    y: &mut (impl Output<T> + ?Sized),
    seed: u64,
) -> Result<()> {
    let points = y.element_count().div_ceil(per_block::<T::Component>());
    fill_blocks::run::<T>(device, points, y, seed)
}

/// How many numbers one block of four words makes.
#[portable]
fn per_block<T: Scalar>() -> usize {
    if T::BYTE_COUNT > 4 { 2 } else { 4 }
}

/// Each point makes as many blocks as an element has components, and so whole elements.
#[kernel]
fn fill_blocks<T: Numeric>(space: &Space, y: &mut [T], seed: u64) {
    let count = per_block::<T::Component>();
    if T::COMPONENT_COUNT == 1 {
        // One block needs no generator to keep the place in it.
        let words = philox(seed, 0, space.x as u64);
        for i in 0..count {
            let index = space.x * count + i;
            let low = i * (4 / count);
            if index < y.len() {
                y[index] = T::from_components(|_| {
                    <T::Component as Scalar>::from_random_words(words[low], words[low | 1])
                });
            }
        }
        return;
    }
    let mut random = Random::new(seed, 0);
    random.position = (4 * space.x * T::COMPONENT_COUNT) as u64;
    let first = space.x * count;
    for element in y[first..].iter_mut().take(count) {
        *element = random.uniform();
    }
}

#[cfg(test)]
mod tests {
    use super::philox;

    /// The known answers that come with the generator's reference implementation, Random123.
    #[test]
    fn philox_gives_its_known_answers() {
        assert_eq!(
            philox(0, 0, 0),
            [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]
        );
        assert_eq!(
            philox(!0, !0, !0),
            [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
        );
        let digits_of_pi = philox(
            0x299f_31d0_a409_3822,
            0x0370_7344_1319_8a2e,
            0x85a3_08d3_243f_6a88,
        );
        assert_eq!(
            digits_of_pi,
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]
        );
    }
}
