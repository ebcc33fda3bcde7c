//! A note as HTML. Stored HTML stays text, a link leads only to the web or to another note, and an image becomes a link.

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
    if text.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok() {
        return source(text, marks);
    }
    let mut note =
        Renderer { key, text, marks, needs_anchor: true, open: Vec::new(), shown_to: 0, events: Vec::new() };
    for (event, range) in TextMergeWithOffset::new(Parser::new_ext(text, OPTIONS).into_offset_iter()) {
        note.add(event, range);
    }
    note.add_skipped_source(text.len());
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
    /// How to end each open element. `None` for a link that was dropped.
    open: Vec<Option<TagEnd>>,
    /// The end of the last outermost block.
    shown_to: usize,
    events: Vec<Event<'a>>,
}

impl<'a> Renderer<'a> {
    fn add(&mut self, event: Event<'a>, range: Range<usize>) {
        if self.open.is_empty() {
            self.add_skipped_source(range.start);
            self.shown_to = range.end;
            // Each block has its own direction.
            self.events.push(Event::Html("<div dir=\"auto\">".into()));
        }
        match event {
            Event::Start(tag) => {
                let is_image = matches!(tag, Tag::Image { .. });
                let tag = self.safe(tag);
                self.open.push(tag.as_ref().map(Tag::to_end));
                self.events.extend(tag.map(Event::Start));
                self.events.extend(is_image.then(|| Event::Text("Image: ".into())));
            }
            Event::End(_) => self.events.extend(self.open.pop().flatten().map(Event::End)),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                let markup = self.text_with_links(&text, range);
                self.push(markup);
            }
            Event::Code(code) => {
                let code = self.marked(&code, range);
                self.push(html! { code { (code) } });
            }
            // The lines of a note are mostly separate facts.
            Event::SoftBreak => self.events.push(Event::HardBreak),
            other => self.events.push(other),
        }
        if self.open.is_empty() {
            self.events.push(Event::Html("</div>".into()));
        }
    }

    fn push(&mut self, markup: Markup) {
        self.events.push(Event::Html(markup.into_string().into()));
    }

    /// Markdown shows no definition of a link, but a model reads it, so the owner must see it too.
    fn add_skipped_source(&mut self, end: usize) {
        let skipped = self.text.get(self.shown_to..end).unwrap_or_default().trim();
        if !skipped.is_empty() {
            let source = self.marked(skipped, self.shown_to..end);
            self.push(html! { pre { code { (source) } } });
        }
    }

    fn safe(&self, tag: Tag<'a>) -> Option<Tag<'a>> {
        Some(match tag {
            Tag::HtmlBlock | Tag::MetadataBlock(_) | Tag::CodeBlock(_) => {
                Tag::CodeBlock(CodeBlockKind::Indented)
            }
            // An alignment would be written as a style attribute, which the page's policy refuses.
            Tag::Table(_) => Tag::Table(Vec::new()),
            Tag::Link { link_type: LinkType::Email, .. } => tag,
            Tag::Link { dest_url, title, id, .. } | Tag::Image { dest_url, title, id, .. } => Tag::Link {
                link_type: LinkType::Inline,
                dest_url: self.address(&dest_url)?.into(),
                title,
                id,
            },
            other => other,
        })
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
    fn text_with_links(&mut self, text: &str, range: Range<usize>) -> Markup {
        if matches!(self.open.last(), Some(Some(TagEnd::CodeBlock)))
            || self.open.contains(&Some(TagEnd::Link))
        {
            return self.marked(text, range);
        }
        let mut finder = LinkFinder::new();
        let spans = finder.kinds(&[LinkKind::Url]).spans(text);
        html! {
            @for span in spans {
                @let after = text.len() - span.end();
                @let shown = self.marked(span.as_str(), range.start + span.start()..range.end.saturating_sub(after));
                @match span.kind().and_then(|_| self.address(span.as_str())) {
                    Some(address) => a href=(address) { (shown) },
                    None => (shown),
                }
            }
        }
    }

    /// `shown` is what the parser made of this range of the source. It is shorter if it had escapes or delimiters.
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
