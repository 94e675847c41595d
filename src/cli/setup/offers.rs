//! Asks about what setup adds only if the user agrees.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::prompt::{Answer, Prompt};
use crate::home::Home;
use crate::setup::Target;
use crate::setup::offer::{self, Offer};

/// The offers that have not been taken yet.
pub struct OpenOffers<'a> {
    offers: Vec<&'a Offer>,
    declined: BTreeSet<String>,
}

impl<'a> OpenOffers<'a> {
    /// One whose file cannot be read is left out. The plan says what is wrong with that file.
    pub fn among(home: &Home, offers: &'a [Offer]) -> Result<Self> {
        let is_open = |offer: &&Offer| matches!(offer.target.is_installed(), Ok(false));
        let offers = offers.iter().filter(is_open).collect();
        Ok(Self { offers, declined: offer::load_declined(home)? })
    }

    pub fn suggested(&self) -> Vec<Target> {
        let offers = self.offers.iter().filter(|offer| self.default_for(offer) == Answer::Yes);
        offers.map(|offer| offer.target.clone()).collect()
    }

    /// Returns the targets of those that the user takes.
    pub fn ask(&mut self, home: &Home, prompt: Prompt) -> Result<Vec<Target>> {
        let mut answers = BTreeMap::new();
        let mut taken = Vec::new();
        for offer in &self.offers {
            let question = &offer.question;
            if !answers.contains_key(question) {
                answers
                    .insert(question, prompt.ask_if_answered(question, self.default_for(offer))?);
            }
            match answers[question] {
                Some(Answer::Yes) => {
                    self.declined.remove(question);
                    taken.push(offer.target.clone());
                }
                Some(Answer::No) => {
                    self.declined.insert(question.clone());
                }
                None => {}
            }
        }
        offer::save_declined(home, &self.declined)?;
        Ok(taken)
    }

    fn default_for(&self, offer: &Offer) -> Answer {
        Answer::from(offer.is_suggested && !self.declined.contains(&offer.question))
    }
}
