// What a reader can ask of two systems' sentences.
// An edit is [start, end, replacement, tag]. A side is what one system did to one sentence: see `sideOf`.

const MARKS = { right: "✓", wrong: "✗", missed: "○" };

function sideOf(data, system, judge, line) {
  const unjudged = [null, [], [], []];
  const [annotator, right, wrong, missed] = judge ? data.judgements[line][system.judgements[judge][line]] : unjudged;
  const text = system.texts[line];
  return { system, text, edits: data.texts[line][text], annotator, right, wrong, missed };
}

const hasSameSpan = (one, other) => one[0] === other[0] && one[1] === other[1];
const isAmong = (edit, edits) => edits.some((other) => hasSameSpan(edit, other) && edit[2] === other[2]);
const without = (edits, others) => edits.filter((edit) => !isAmong(edit, others));
const judgedEdits = (side) => Object.keys(MARKS).flatMap((outcome) => side[outcome]);
const merit = (side) => side.right.length - side.wrong.length;

// The scorer may choose another annotator for each side, so the two corrections need only have the same span.
function mendedBy(own, other) {
  const gains = own.text === other.text ? [] : without(own.right, [...other.right, ...other.wrong]);
  return without(other.missed, own.missed).filter((error) => gains.some((gain) => hasSameSpan(gain, error)));
}

const gainsOver = (own, other) => [...without(own.right, other.right), ...without(other.wrong, own.wrong)];
const bothSides = (own, other) => [...judgedEdits(own), ...judgedEdits(other)];

// Each finds judged edits, which the tag narrows down. Unless it says itself when it `holds`, it needs to find one.
const QUESTIONS = {
  all: { holds: () => true, finds: bothSides },
  differing: { holds: (own, other) => own.text !== other.text, finds: bothSides },
  better: { holds: (own, other) => merit(own) > merit(other), finds: gainsOver },
  mended: { finds: mendedBy },
  missed: { finds: (own) => own.missed },
  wrong: { finds: (own) => own.wrong },
};

function textOf(words, edits) {
  const written = [...words];
  for (const [start, end, replacement] of edits.toReversed()) written.splice(start, end - start, replacement);
  return written.join(" ");
}

const searchable = (text) => text.toLowerCase().trim().split(/\s+/).join(" ");

function hasWords({ words, sides }, search) {
  const texts = [words.join(" "), ...sides.map((side) => textOf(words, side.edits))];
  return texts.some((text) => searchable(text).includes(searchable(search)));
}

// The sentences that answer `show`, such as "right-mended", whatever their tags. `found` has the edits that do.
function answers(data, systems, { judge, show, search }) {
  const question = QUESTIONS[show.split("-").at(-1)];
  return data.sources.flatMap((source, line) => {
    const sides = systems.map((system) => sideOf(data, system, judge, line));
    const asked = show.startsWith("right") ? sides.toReversed() : sides;
    const sentence = { line, words: source.split(" "), sides, found: question.finds(...asked) };
    const holds = question.holds ? question.holds(...asked) : sentence.found.length > 0;
    return holds && (!search || hasWords(sentence, search)) ? [sentence] : [];
  });
}

function withTag(sentences, tag) {
  return sentences
    .map((sentence) => ({ ...sentence, found: sentence.found.filter((edit) => edit[3] === tag) }))
    .filter((sentence) => sentence.found.length > 0);
}

// Each judge has its own tags: M2 those of the corpus, and ERRANT its own.
function tagsOf(data, judge) {
  const tags = new Set();
  for (const system of judge ? data.systems : []) {
    system.judgements[judge].forEach((number, line) => {
      for (const edit of data.judgements[line][number].slice(1).flat()) tags.add(edit[3]);
    });
  }
  return [...tags].filter(Boolean).sort();
}
