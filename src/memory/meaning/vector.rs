//! What a text means, as a direction.

pub const DIMENSIONS: usize = 384;
/// Each component is a byte, and then comes the scale that gives them a length of 1.
pub const STORED_BYTES: usize = DIMENSIONS + size_of::<f32>();

/// A byte for each component finds as much as a float does, in a quarter of the room.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector(pub [u8; STORED_BYTES]);

impl Vector {
    pub fn along(direction: &[f32; DIMENSIONS]) -> Self {
        let largest = direction.iter().fold(f32::MIN_POSITIVE, |most, each| most.max(each.abs()));
        let mut stored = [0; STORED_BYTES];
        let mut squares = 0.0;
        for (byte, component) in stored.iter_mut().zip(direction) {
            let rounded = (component / largest * f32::from(i8::MAX)).round();
            *byte = (rounded as i8).cast_unsigned();
            squares += rounded * rounded;
        }
        let scale = if squares > 0.0 { squares.sqrt().recip() } else { 0.0_f32 };
        stored[DIMENSIONS..].copy_from_slice(&scale.to_le_bytes());
        Self(stored)
    }

    /// The cosine of the angle to a stored vector: 1 for the same meaning, and about 0 for none in common.
    pub fn similarity(&self, stored: &[u8; STORED_BYTES]) -> f32 {
        let widened = |byte: u8| i32::from(byte.cast_signed());
        let mut product = 0;
        // A count that is known here lets the compiler use vector instructions.
        for (own, other) in self.0[..DIMENSIONS].iter().zip(&stored[..DIMENSIONS]) {
            product += widened(*own) * widened(*other);
        }
        product as f32 * scale_of(&self.0) * scale_of(stored)
    }

    /// Whether each component is above zero.
    pub fn signs(&self) -> impl Iterator<Item = bool> {
        self.0[..DIMENSIONS].iter().map(|byte| byte.cast_signed() > 0)
    }
}

fn scale_of(stored: &[u8; STORED_BYTES]) -> f32 {
    stored.last_chunk().copied().map_or(0.0, f32::from_le_bytes)
}

#[cfg(test)]
impl Vector {
    /// One whose other components are zero.
    pub fn starting_with(first: &[f32]) -> Self {
        let mut direction = [0.0; DIMENSIONS];
        direction[..first.len()].copy_from_slice(first);
        Self::along(&direction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similarity_is_the_cosine_whatever_the_lengths() {
        let vector = Vector::starting_with(&[3.0, 4.0]);
        for (other, cosine) in [
            ([30.0, 40.0], 1.0),
            ([-0.3, -0.4], -1.0),
            ([4.0, -3.0], 0.0),
            ([1.0, 0.0], 0.6),
            ([0.0, 0.0], 0.0),
        ] {
            let found = vector.similarity(&Vector::starting_with(&other).0);
            assert!((found - cosine).abs() < 0.005, "{other:?}: {found}");
        }
    }
}
