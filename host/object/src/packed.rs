//! Bytes that are kept for long, and are much like their neighbours, as the objects of a fleet are.

use std::sync::{Arc, Mutex, PoisonError};

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};

/// In bytes. LZ4 looks back twice as far.
const MAX_SAMPLE: usize = 32 << 10;

/// Packs each input as its difference from an earlier one.
#[derive(Debug, Default)]
pub struct Packer(Mutex<Sample>);

#[derive(Debug, Default)]
struct Sample {
    bytes: Arc<Vec<u8>>,
    /// Of this one and all before it.
    uses: usize,
}

#[derive(Clone, Debug)]
pub struct Packed {
    sample: Arc<Vec<u8>>,
    difference: Box<[u8]>,
}

impl Packer {
    pub fn pack(&self, bytes: &[u8]) -> Packed {
        let sample = self.sample(bytes);
        // A copy, since shrinking the compressor's buffer might leave it as large as it is.
        let difference = compress_prepend_size_with_dict(bytes, &sample).as_slice().into();
        Packed { sample, difference }
    }

    fn sample(&self, next: &[u8]) -> Arc<Vec<u8>> {
        let mut sample = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        sample.uses += 1;
        // Objects drift away from a sample, as when they get a status. But one that never changes holds on to its
        // sample, so new ones are taken ever more rarely.
        if sample.uses.is_power_of_two() {
            sample.bytes = next[..next.len().min(MAX_SAMPLE)].to_vec().into();
        }
        sample.bytes.clone()
    }
}

impl Packed {
    /// In bytes, without the sample.
    pub fn size(&self) -> usize {
        self.difference.len()
    }

    pub fn unpack(&self) -> Vec<u8> {
        decompress_size_prepended_with_dict(&self.difference, &self.sample).expect("it was packed with this sample")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sha256;

    #[test]
    fn every_input_comes_back_whatever_sample_it_met() {
        let packer = Packer::default();
        let lengths = (0..300).map(|index| [0, 1, 5, 13, 900, 3 * MAX_SAMPLE][index % 7 % 6]);
        let inputs: Vec<Vec<u8>> =
            lengths.map(|length| (0..length).map(|at| (at * at / 7 + length) as u8).collect()).collect();
        let packed: Vec<_> = inputs.iter().map(|input| packer.pack(input)).collect();
        assert!(packed.iter().map(Packed::unpack).eq(inputs));
    }

    #[test]
    fn only_the_difference_from_the_sample_takes_room() {
        let packer = Packer::default();
        let shared: String = (0..50_u8).map(|index| sha256(&[index])).collect();
        let sizes = (0..10).map(|index| packer.pack(format!("{index} {shared}").as_bytes()).size());
        assert!(sizes.max().unwrap() < shared.len() / 20);
    }
}
