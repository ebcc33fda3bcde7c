//! Turns text into the numbers of the model's word pieces.
//!
//! It joins rten-text's three steps itself. That crate's `Tokenizer` also maps each piece back to its place in the
//! text, and in 0.27 that panics when the text ends in a word of many pieces.

use std::collections::HashMap;

use rten_text::TokenId;
use rten_text::models::{Model, WordPiece};
use rten_text::normalizers::{self, BertOptions, Normalizer};
use rten_text::pre_tokenizers::{self, PreTokenizer};
use serde::Deserialize;

use super::network::model_failure;
use crate::failure::Result;
use crate::limits;

const UNKNOWN: TokenId = 100;
const START: TokenId = 101;
const END: TokenId = 102;

pub struct Tokenizer {
    normalizer: normalizers::Bert,
    pieces: WordPiece,
}

/// As much of `tokenizer.json` as we need.
#[derive(Deserialize)]
struct TokenizerFile {
    model: Vocabulary,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, TokenId>,
}

impl Tokenizer {
    pub fn new(json: &[u8]) -> Result<Self> {
        let file: TokenizerFile = serde_json::from_slice(json)?;
        Ok(Self {
            normalizer: normalizers::Bert::new(BertOptions { lowercase: true, strip_accents: true }),
            pieces: WordPiece::from_vocab(file.model.vocab, Default::default()),
        })
    }

    pub fn tokens(&self, text: &str) -> Result<Vec<i32>> {
        let (text, _) = self.normalizer.normalize(text).map_err(model_failure)?;
        let mut tokens = vec![START];
        for word in pre_tokenizers::Bert::new().pre_tokenize(&text).map_err(model_failure)? {
            tokens.extend(self.pieces.encode(word).map_err(model_failure)?);
        }
        // All that the model cannot spell would otherwise seem to mean the same.
        tokens.retain(|&token| token != UNKNOWN);
        tokens.truncate(limits::MEANING_TOKENS - 1);
        tokens.push(END);
        Ok(tokens.into_iter().map(TokenId::cast_signed).collect())
    }
}
