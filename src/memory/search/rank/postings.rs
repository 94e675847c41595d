//! Reads which documents hold which of a query's words, at a cost that can be bounded.
//!
//! Under a bound, a word that many documents hold is common, and only its latest are all read. Of
//! the older ones, those are added that could rank high: they have a rare word too, or several common ones.

use anyhow::Result;

use crate::memory::index::{ConversationSize, DocumentKey, Holders, Holding, Snapshot};
use crate::memory::search::words::QueryWord;

/// Any further ones are the commonest of the query, and weigh the least.
const MOST_COMMON_WORDS_COMBINED: usize = 6;

/// Which documents hold a word, or a beginning.
pub struct Posting {
    /// In ascending order.
    pub keys: Vec<DocumentKey>,
    /// How many documents have it, and how many conversations. These are estimates for a common one.
    pub document_count: f64,
    pub conversation_count: f64,
    is_whole: bool,
}

impl Posting {
    fn of(Holders { keys, read_back_to }: Holders, sizes: &[ConversationSize]) -> Self {
        let scale = read_back_to.map_or(1.0, |key| 1.0 / share_of_turns_from(key, sizes));
        let conversations =
            keys.chunk_by(|left, right| left.conversation() == right.conversation());
        Self {
            document_count: keys.len() as f64 * scale,
            conversation_count: conversations.count() as f64 * scale,
            is_whole: read_back_to.is_none(),
            keys,
        }
    }

    fn add(&mut self, keys: &[DocumentKey]) {
        self.keys.extend(keys);
        self.keys.sort();
        self.keys.dedup();
    }
}

pub struct Postings {
    /// One for each of the query's words, in the query's order.
    pub of_words: Vec<Posting>,
    /// One for each word that has a beginning.
    pub of_beginnings: Vec<Posting>,
}

impl Postings {
    /// `bound` is the most documents that one question to the index gives.
    pub fn read(
        index: &Snapshot,
        words: &[QueryWord],
        sizes: &[ConversationSize],
        bound: Option<usize>,
    ) -> Result<Self> {
        let read =
            |holding: &Holding| anyhow::Ok(Posting::of(index.holders(holding, bound)?, sizes));
        let mut of_words: Vec<Posting> =
            words.iter().map(|word| read(&word.holding())).collect::<Result<_>>()?;
        add_older_documents(index, words, &mut of_words, bound)?;
        let mut of_beginnings = Vec::new();
        for (word, of_word) in words.iter().zip(&of_words) {
            let Some(beginning) = word.beginning() else { continue };
            let mut posting = read(&beginning)?;
            if !posting.is_whole {
                posting.add(&of_word.keys);
            }
            of_beginnings.push(posting);
        }
        Ok(Self { of_words, of_beginnings })
    }

    /// A posting's place here is its number in a `TermSet`.
    pub fn all(&self) -> impl Iterator<Item = &Posting> {
        self.of_words.iter().chain(&self.of_beginnings)
    }
}

fn add_older_documents(
    index: &Snapshot,
    words: &[QueryWord],
    postings: &mut [Posting],
    bound: Option<usize>,
) -> Result<()> {
    let (rare, mut common): (Vec<usize>, Vec<usize>) = (0..words.len())
        .filter(|word| !postings[*word].keys.is_empty())
        .partition(|word| postings[*word].is_whole);
    common.sort_by(|left, right| {
        postings[*left].document_count.total_cmp(&postings[*right].document_count)
    });
    common.truncate(MOST_COMMON_WORDS_COMBINED);
    let holdings =
        |chosen: &[usize]| Vec::from_iter(chosen.iter().map(|word| words[*word].holding()));
    if !rare.is_empty() {
        let any_rare = Holding::any(holdings(&rare));
        for &word in &common {
            let with_rare = Holding::all([words[word].holding(), any_rare.clone()]);
            postings[word].add(&index.holders(&with_rare, bound)?.keys);
        }
    }
    // Each round asks for one more of them, so it finds fewer documents and gets further back.
    for count in 2..=common.len() {
        let together = index.holders(&Holding::all(holdings(&common[..count])), bound)?;
        for &word in &common[..count] {
            postings[word].add(&together.keys);
        }
    }
    Ok(())
}

/// The share of all turns that is not in the conversations that `key`'s owner had before its own.
fn share_of_turns_from(key: DocumentKey, sizes: &[ConversationSize]) -> f64 {
    let earlier = key.earlier_conversations();
    let later = sizes.iter().filter(|size| !earlier.contains(&size.key));
    let all: f64 = sizes.iter().map(|size| size.turns).sum();
    later.map(|size| size.turns).sum::<f64>() / all
}
