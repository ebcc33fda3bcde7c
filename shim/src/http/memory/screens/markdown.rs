//! A note as HTML. Stored HTML stays text, a link leads only to the web or to another note, and an image becomes a link.
//!
//! A model reads the source, and many notes are not meant as Markdown. So every word of the source is shown, and
//! what may be a path or a pattern is not taken for markup.

use std::ops::Range;

use engine::memory::split_name;
use linkify::{LinkFinder, LinkKind};
use maud::{Markup, PreEscaped, html};
use percent_encoding::percent_decode_str;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeWithOffset};
use serde::de::IgnoredAny;

use crate::http::memory::place::Place;
use crate::wording;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);

/// A browser takes seconds to lay out a longer note, so that is shown as source.
const MOST_BYTES: usize = 200_000;

const LONGEST_LANGUAGE: usize = 12;

/// The text as it is, with these ranges of it marked.
pub fn source(text: &str, marks: &[Range<usize>]) -> Markup {
    html! { .source { (marked(text, marks, &mut true)) } }
}

/// The text with these ranges marked. If `needs_anchor`, the first mark gets the id that a search's link scrolls to.
pub fn marked(text: &str, marks: &[Range<usize>], needs_anchor: &mut bool) -> Markup {
    let starts = [0].into_iter().chain(marks.iter().map(|mark| mark.end));
    let part = |range: Range<usize>| wording::lines(text.get(range).unwrap_or_default());
    html! {
        @for (start, mark) in starts.zip(marks) {
            (part(start..mark.start))
            mark id=[std::mem::take(needs_anchor).then_some("match")] { (part(mark.clone())) }
        }
        (part(marks.last().map_or(0, |mark| mark.end)..text.len()))
    }
}

/// `key` is the note's own, from which its links to other notes start.
pub fn rendered(key: &str, text: &str, marks: &[Range<usize>]) -> Markup {
    // Markdown would take the indentation and the backslashes out of JSON.
    let is_json = || text.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok();
    if text.len() > MOST_BYTES || is_json() {
        return source(text, marks);
    }
    let mut note =
        Renderer { key, text, marks, needs_anchor: true, open: Vec::new(), shown_to: 0, events: Vec::new() };
    for (event, range) in TextMergeWithOffset::new(Parser::new_ext(text, OPTIONS).into_offset_iter()) {
        note.add(event, range);
    }
    note.add_skipped(text.len());
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, note.events.into_iter());
    html! { .markdown { (PreEscaped(html)) } }
}

/// Turns the parser's events into ones that are safe to write out.
struct Renderer<'a> {
    key: &'a str,
    text: &'a str,
    marks: &'a [Range<usize>],
    needs_anchor: bool,
    /// How to end each open element. `None` for one whose markup is shown as text.
    open: Vec<Option<TagEnd>>,
    /// The source before this has been shown, or is markup.
    shown_to: usize,
    events: Vec<Event<'a>>,
}

impl<'a> Renderer<'a> {
    fn add(&mut self, event: Event<'a>, range: Range<usize>) {
        if self.open.is_empty() {
            self.add_skipped(range.start);
            // Each block has its own direction.
            self.events.push(Event::Html("<div dir=\"auto\">".into()));
        }
        match event {
            Event::Start(tag) => self.start(tag, range),
            Event::End(tag) => self.end(tag, range),
            leaf => {
                self.add_leaf(leaf, range.clone());
                self.shown_to = self.shown_to.max(range.end);
            }
        }
        if self.open.is_empty() {
            self.events.push(Event::Html("</div>".into()));
        }
    }

    fn start(&mut self, tag: Tag<'a>, range: Range<usize>) {
        let (source, is_image) = (&self.text[range.clone()], matches!(tag, Tag::Image { .. }));
        if self.open.last() != Some(&Some(TagEnd::Item)) || !matches!(tag, Tag::Paragraph) {
            self.add_skipped(range.start);
        }
        let tag = match tag {
            // The name of a language is markup. More than that is shown.
            Tag::CodeBlock(CodeBlockKind::Fenced(language))
                if language.len() <= LONGEST_LANGUAGE && !language.contains(' ') =>
            {
                self.shown_to = range.start + source.find('\n').unwrap_or(source.len());
                Some(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Tag::HtmlBlock | Tag::MetadataBlock(_) | Tag::CodeBlock(_) => {
                Some(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            // An alignment would be written as a style attribute, which the page's policy refuses.
            Tag::Table(_) => Some(Tag::Table(Vec::new())),
            // An item keeps its own number, which may be a year.
            Tag::Item
                if let Some((digits, _)) = source.split_once(['.', ')'])
                    && let Ok(number) = digits.trim().parse::<u32>() =>
            {
                self.shown_to = range.start + digits.len();
                self.events.push(Event::Html(format!("<li value=\"{number}\">").into()));
                return self.open.push(Some(TagEnd::Item));
            }
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough if self.is_literal(range.clone()) => {
                self.events.push(Event::Text(delimiter(source, tag.to_end()).into()));
                None
            }
            Tag::Link { link_type: LinkType::Email, .. } => Some(tag),
            Tag::Link { dest_url, title, id, .. } | Tag::Image { dest_url, title, id, .. } => {
                let address =
                    self.address(&dest_url).filter(|_| title.is_empty() && !source.starts_with("[]"));
                address.map(|address| Tag::Link {
                    link_type: LinkType::Inline,
                    dest_url: address.into(),
                    title,
                    id,
                })
            }
            other => Some(other),
        };
        self.open.push(tag.as_ref().map(Tag::to_end));
        self.events.extend(tag.map(Event::Start));
        self.events.extend(is_image.then(|| Event::Text("Image: ".into())));
    }

    fn end(&mut self, tag: TagEnd, range: Range<usize>) {
        match self.open.last() {
            Some(Some(TagEnd::Link)) => self.shown_to = range.end,
            Some(None) if matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) => {
                self.events.push(Event::Text(delimiter(&self.text[range], tag).into()));
            }
            _ => self.add_skipped(range.end),
        }
        self.events.extend(self.open.pop().flatten().map(Event::End));
    }

    /// Whether this emphasis is more likely a part of `__init__`, `src/*.rs`, `2*3` or `~5`.
    fn is_literal(&self, range: Range<usize>) -> bool {
        let is_inside_word = self.text[..range.start]
            .ends_with(|before: char| before.is_ascii_alphanumeric() || before == '/');
        match self.text[range].as_bytes() {
            [b'*', b'*', ..] | [b'~', b'~', ..] => false,
            [b'_', b'_', ..] | [b'~', ..] | [b'*', b'.', ..] => true,
            _ => is_inside_word,
        }
    }

    fn add_leaf(&mut self, event: Event<'a>, mut range: Range<usize>) {
        self.add_skipped(range.start);
        let markup = match event {
            Event::Text(text) | Event::Html(text) if self.open.last() == Some(&Some(TagEnd::CodeBlock)) => {
                self.marked(&text, range)
            }
            // The source is shown, as the parser would take the backslash out of `C:\me\.ssh`.
            Event::Text(_) | Event::Html(_) | Event::InlineHtml(_) => {
                range.start -=
                    usize::from(range.start > self.shown_to && self.text[..range.start].ends_with('\\'));
                self.text_with_links(range)
            }
            Event::Code(code) => html! { code { (self.marked(&code, range)) } },
            // The lines of a note are mostly separate facts. Those of a plain paragraph keep their indentation too.
            Event::SoftBreak if self.open == [Some(TagEnd::Paragraph)] => {
                let rest = &self.text[range.end..];
                html! { "\n" (&rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()]) }
            }
            Event::SoftBreak | Event::HardBreak => html! { br; },
            other => return self.events.push(other),
        };
        self.push(markup);
    }

    fn push(&mut self, markup: Markup) {
        self.events.push(Event::Html(markup.into_string().into()));
    }

    /// Shows the source up to here that the parser has passed over, such as a link's definition, if it has any word.
    fn add_skipped(&mut self, end: usize) {
        let range = self.shown_to..end.max(self.shown_to);
        self.shown_to = range.end;
        let skipped = self.text[range.clone()].trim_start_matches([']', '`', '-', '|']);
        let skipped = skipped.trim().trim_end_matches(['`', '|']).trim_end();
        if !skipped.contains(char::is_alphanumeric) {
            return;
        }
        let source = self.marked(skipped, range);
        self.push(match self.open.last() {
            None => html! { p { (source) } },
            Some(Some(TagEnd::TableRow)) => html! { td { (source) } },
            Some(Some(TagEnd::CodeBlock)) => html! { (source) "\n" },
            Some(_) => html! { " " (source) " " },
        });
    }

    /// Where a link leads. A relative path is another note, as it was among the files that were imported.
    fn address(&self, target: &str) -> Option<String> {
        if let Some((scheme, _)) = target.split_once(':') {
            let is_allowed =
                ["http", "https", "mailto"].iter().any(|allowed| scheme.eq_ignore_ascii_case(allowed));
            return is_allowed.then(|| target.to_owned());
        }
        let path = percent_decode_str(target.split('#').next()?).decode_utf8().ok()?;
        if path.is_empty() || path.starts_with('/') {
            return None;
        }
        let mut key = split_name(self.key).0.to_owned();
        for part in path.strip_suffix(".md").unwrap_or(&path).split_inclusive('/') {
            match part {
                "./" => {}
                "../" => key.truncate(split_name(&key).0.len()),
                part => key += part,
            }
        }
        Some(Place::entry_or_folder(&key).link())
    }

    /// Makes links of bare web addresses.
    fn text_with_links(&mut self, range: Range<usize>) -> Markup {
        let text = &self.text[range.clone()];
        if self.open.contains(&Some(TagEnd::Link)) {
            return self.marked(text, range);
        }
        let mut finder = LinkFinder::new();
        let spans = finder.kinds(&[LinkKind::Url]).spans(text);
        html! {
            @for span in spans {
                @let shown = self.marked(span.as_str(), range.start + span.start()..range.start + span.end());
                @match span.kind().and_then(|_| self.address(span.as_str())) {
                    Some(address) => a href=(address) { (shown) },
                    None => (shown),
                }
            }
        }
    }

    /// `shown` is what the parser made of this range of the source. It is shorter if it had delimiters.
    fn marked(&mut self, shown: &str, range: Range<usize>) -> Markup {
        let first = self.marks.partition_point(|mark| mark.start < range.start);
        let (mut found, mut end) = (Vec::new(), 0);
        for mark in self.marks[first..].iter().take_while(|mark| mark.start < range.end) {
            let word = self.text.get(mark.start..mark.end.min(range.end)).unwrap_or_default();
            let earliest = (mark.start - range.start).saturating_sub(range.len().saturating_sub(shown.len()));
            let from = shown.floor_char_boundary(earliest.max(end));
            let Some(offset) = shown[from..].find(word) else { break };
            end = from + offset + word.len();
            found.push(from + offset..end);
        }
        marked(shown, &found, &mut self.needs_anchor)
    }
}

/// The characters that open and close an emphasis.
fn delimiter(source: &str, tag: TagEnd) -> &str {
    &source[..if tag == TagEnd::Strong { 2 } else { 1 }]
}
