//! Runs the model.

use std::path::Path;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use rten::{Model, ModelOptions, NodeId, Value, op_registry};

use super::tokens::{Reading, Tokenizer};
use crate::memory::meaning::vector::{DIMENSIONS, Vector};

pub const NAME: &str = "all-MiniLM-L6-v2";

/// Other models have vectors of the same size, so this one is known by what it makes of a sentence.
const PROBE: &str = "The tests pass now that the cache is cleared before each run.";
/// The signs of the components of that sentence's vector, a bit each.
const PROBE_SIGNS: [u128; 3] = [
    0x67ab66df24704d978b0419ae50c08f19,
    0xd269a6d95c492a36998f80faae1a86c8,
    0x19608cecfee07cc91ea8dc3eba9e3bf6,
];
/// Rounding the weights to bytes flips about one in twenty-five.
const MOST_FLIPPED_SIGNS: usize = DIMENSIONS / 8;
/// English has well under this on average, even with some jargon.
const MOST_TOKENS_PER_QUERY_WORD: usize = 2;
/// A turn may be dense with identifiers, and still mean something.
const MOST_TOKENS_PER_STORED_WORD: usize = 4;

pub struct Encoder {
    tokenizer: Tokenizer,
    network: Model,
}

impl Encoder {
    pub(super) fn load(network: &Path, tokenizer: &Path) -> Result<Self> {
        let unreadable = |path: &Path| format!("cannot load {}", path.display());
        // Naming the operators keeps all the others out of the program.
        let operators = op_registry!(
            Add,
            Cast,
            Concat,
            ConstantOfShape,
            DequantizeLinear,
            Div,
            DynamicQuantizeLinear,
            Equal,
            Erf,
            Expand,
            Gather,
            MatMul,
            MatMulInteger,
            Mul,
            Pow,
            ReduceMean,
            Reshape,
            Shape,
            Slice,
            Softmax,
            Sqrt,
            Sub,
            Transpose,
            Unsqueeze,
            Where
        );
        // A search waits for both.
        thread::scope(|scope| {
            let loading = scope.spawn(|| Tokenizer::load(tokenizer));
            let loaded = ModelOptions::with_ops(operators).load_file(network);
            let joined = loading.join().map_err(|_| anyhow!("its reader panicked"));
            Ok(Self {
                tokenizer: joined.flatten().with_context(|| unreadable(tokenizer))?,
                network: loaded.with_context(|| unreadable(network))?,
            })
        })
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        self.embed_if_legible(text, MOST_TOKENS_PER_STORED_WORD)
    }

    pub fn embed_query(&self, query: &str) -> Result<Vector> {
        self.embed_if_legible(query, MOST_TOKENS_PER_QUERY_WORD)
    }

    /// To the model, all gibberish is alike, as is all text in a language that it does not know. So
    /// such a text gets a vector that is similar to nothing.
    fn embed_if_legible(&self, text: &str, most_tokens_per_word: usize) -> Result<Vector> {
        let reading = self.tokenizer.read(text)?;
        if reading.is_mostly_fragments(most_tokens_per_word) {
            return Ok(Vector::along(&[0.0; DIMENSIONS]));
        }
        self.run(&reading)
    }

    /// The mean of what the model makes of each token.
    fn run(&self, reading: &Reading) -> Result<Vector> {
        let tokens: Vec<i32> = reading.tokens.iter().map(|id| id.cast_signed()).collect();
        let count = tokens.len();
        let mut inputs = Vec::new();
        for (name, values) in [
            ("input_ids", tokens),
            ("attention_mask", vec![1; count]),
            ("token_type_ids", vec![0; count]),
        ] {
            inputs.push((self.node(name)?, Value::from_shape([1, count], values)?.into()));
        }
        let [output] = self.network.run_n(inputs, [self.node("last_hidden_state")?], None)?;
        let ([_, _, width], states) = output.into_shape_vec::<f32, 3>()?;
        ensure!(width == DIMENSIONS, "its vectors have {width} components, not {DIMENSIONS}");
        let mut sum = [0.0; DIMENSIONS];
        for state in states.chunks(DIMENSIONS) {
            for (total, component) in sum.iter_mut().zip(state) {
                *total += component;
            }
        }
        Ok(Vector::along(&sum))
    }

    /// Fails unless it is the right model, in whatever precision. So all vectors can be compared.
    pub(super) fn check_identity(&self) -> Result<()> {
        let vector = self.embed(PROBE)?;
        let expected = PROBE_SIGNS
            .iter()
            .flat_map(|word| (0..u128::BITS).map(move |bit| word >> bit & 1 == 1));
        let flipped =
            vector.signs().zip(expected).filter(|(found, wanted)| found != wanted).count();
        ensure!(flipped <= MOST_FLIPPED_SIGNS, "its vectors are those of another model");
        Ok(())
    }

    fn node(&self, name: &str) -> Result<NodeId> {
        self.network.find_node(name).ok_or_else(|| anyhow!("it has no `{name}`"))
    }
}
