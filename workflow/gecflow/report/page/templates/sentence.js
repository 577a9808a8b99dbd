// Draws one sentence. Corpus text enters the page only as text nodes.

function element(tag, children, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const note = (text) => element("div", [text], { className: "note" });

// An insertion has no words of its own, so it counts as lying on those beside it.
function overlaps([start, end], [otherStart, otherEnd]) {
  const shared = Math.min(end, otherEnd) - Math.max(start, otherStart);
  return shared > 0 || (shared === 0 && (start === end || otherStart === otherEnd));
}

// The source with `edits` marked in it. Those that `rival` lacks are underlined, and the `highlighted` spans lit.
function marked(words, edits, rival = edits, highlighted = []) {
  const parts = [];
  const add = (part, span) => {
    parts.push(highlighted.some((other) => overlaps(span, other)) ? element("mark", [part]) : part, " ");
  };
  let position = 0;
  const addWordsUpTo = (end) => {
    for (; position < end; position++) add(words[position], [position, position + 1]);
  };
  for (const edit of edits) {
    const [start, end, replacement] = edit;
    addWordsUpTo(start);
    const change = [element("del", [words.slice(start, end).join(" ")]), element("ins", [replacement])];
    add(element("span", change, { className: isAmong(edit, rival) ? "" : "differs" }), edit);
    position = end;
  }
  addWordsUpTo(words.length);
  return parts;
}

// M2 may take unchanged words into an edit. Those at its ends are left out here.
function changeOf(before, after) {
  while (before.length && before[0] === after[0]) [before, after] = [before.slice(1), after.slice(1)];
  while (before.length && before.at(-1) === after.at(-1)) [before, after] = [before.slice(0, -1), after.slice(0, -1)];
  return `${before.join(" ") || "∅"} → ${after.join(" ") || "∅"}`;
}

function judgementList(words, side, highlighted) {
  const judged = Object.keys(MARKS).flatMap((outcome) => side[outcome].map((edit) => ({ edit, outcome })));
  judged.sort((first, second) => first.edit[0] - second.edit[0]);
  const items = judged.map(({ edit, outcome }) => {
    const [start, end, replacement, tag] = edit;
    const change = changeOf(words.slice(start, end), replacement.split(" "));
    const text = `${MARKS[outcome]} ${outcome}: ${change}${tag ? ` (${tag})` : ""}`;
    const isLit = highlighted.some((other) => hasSameSpan(edit, other));
    return element("li", [isLit ? element("mark", [text]) : text], { className: outcome });
  });
  return element("ul", items);
}

function exampleList(examples) {
  const items = examples.map(([edit, tag, example]) =>
    element("li", [example ? `Example for ${edit} (${tag}): ${example}` : `No stored pair supports ${edit}`]),
  );
  return element("ul", items, { className: "examples note" });
}

// `numbers` say which of the sentence's distinct texts to list.
function textList(data, { line, words }, numbers, start = 1) {
  const items = numbers.map((number) => element("li", marked(words, data.texts[line][number])));
  return element("ol", items, { start });
}

// Filled when it is opened, since a page of sentences can have thousands of candidates.
function folded(id, title, content) {
  const details = element("details", [element("summary", [title])], { id });
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

function drawSide(data, sentence, position, highlighted) {
  const { line, words, sides } = sentence;
  const [side, rival] = position === "left" ? sides : sides.toReversed();
  const { system, annotator } = side;
  const parts = [
    note(annotator === null ? system.name : `${system.name}; against annotator ${annotator + 1}`),
    element("p", marked(words, side.edits, rival.edits, highlighted)),
    judgementList(words, side, highlighted),
  ];
  const equal = data.references.findIndex((numbers) => numbers[line] === side.text);
  if (equal >= data.counted && side.wrong.length + side.missed.length > 0) {
    parts.push(note(`This output equals reference ${equal + 1}, which does not count here.`));
  }
  if (system.examples) parts.push(exampleList(data.examples[line][system.examples[line]]));
  if (system.lists) {
    const title = `All ${system.lists[line].length} candidates of its n-best list`;
    parts.push(folded(`${position}-list-${line + 1}`, title, () => textList(data, sentence, system.lists[line])));
  }
  return element("div", parts, { className: "side" });
}

function drawReferences(data, sentence) {
  const numbers = data.references.map((reference) => reference[sentence.line]);
  const [counted, further] = [numbers.slice(0, data.counted), numbers.slice(data.counted)];
  const parts = counted.length ? ["References that count", textList(data, sentence, counted)] : [];
  if (further.length) {
    const title = `Further references (${further.length}), which count only for metrics of n-best lists`;
    const list = () => textList(data, sentence, further, data.counted + 1);
    parts.push(folded(`further-${sentence.line + 1}`, title, list));
  }
  return element("div", parts, { className: "references note" });
}

// `query` is the view that the sentence's own link keeps.
function drawSentence(data, sentence, highlighted, query) {
  const id = `line-${sentence.line + 1}`;
  const link = element("a", [`Line ${sentence.line + 1}`], { href: `#${id}?${query}` });
  const sides = ["left", "right"].map((position) => drawSide(data, sentence, position, highlighted));
  return element("article", [element("h4", [link]), ...sides, drawReferences(data, sentence)], { id });
}
