// Draws one sentence. Corpus text enters the page only as text nodes.
// An edit is [start, end, replacement, tag], and a judgement [annotator, right, wrong, missed].

const MARKS = { right: "✓", wrong: "✗", missed: "○" };

function element(tag, children, className = "") {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const editsOf = (data, system, line) => data.texts[line][system.texts[line]];
const keyOf = (edit) => edit.slice(0, 3).join("|");

function judgementOf(data, system, judge, line) {
  const [annotator, right, wrong, missed] = judge ? data.judgements[line][system.judgements[judge][line]] : [null, [], [], []];
  return { annotator, right, wrong, missed };
}

// The source with these edits marked in it.
function marked(words, edits, classOf = () => "") {
  const parts = [];
  let position = 0;
  for (const edit of edits) {
    const [start, end, replacement] = edit;
    const change = [element("del", [words.slice(start, end).join(" ")]), element("ins", [replacement])];
    parts.push(words.slice(position, start).join(" "), " ", element("span", change, classOf(edit)), " ");
    position = end;
  }
  return [...parts, words.slice(position).join(" ")];
}

// M2 may take unchanged words into an edit. Those at its ends are left out here.
function changeOf(before, after) {
  while (before.length && before[0] === after[0]) [before, after] = [before.slice(1), after.slice(1)];
  while (before.length && before.at(-1) === after.at(-1)) [before, after] = [before.slice(0, -1), after.slice(0, -1)];
  return `${before.join(" ") || "∅"} → ${after.join(" ") || "∅"}`;
}

function judgedEdits(words, judgement) {
  const edits = Object.keys(MARKS).flatMap((outcome) => judgement[outcome].map((edit) => ({ edit, outcome })));
  edits.sort((first, second) => first.edit[0] - second.edit[0]);
  return edits.map(({ edit: [start, end, replacement, tag], outcome }) => {
    const change = changeOf(words.slice(start, end), replacement.split(" "));
    return element("li", [`${MARKS[outcome]} ${outcome}: ${change}${tag ? ` (${tag})` : ""}`], outcome);
  });
}

// Filled when it is opened, since a page of sentences can have thousands of candidates.
function foldedList(title, words, texts) {
  const list = element("ol", []);
  const details = element("details", [element("summary", [title]), list]);
  const fill = () => list.replaceChildren(...texts.map((edits) => element("li", marked(words, edits))));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

function side(data, system, other, judge, line) {
  const words = data.sources[line].split(" ");
  const shared = new Set(editsOf(data, other, line).map(keyOf));
  const output = marked(words, editsOf(data, system, line), (edit) => (shared.has(keyOf(edit)) ? "" : "differs"));
  const judgement = judgementOf(data, system, judge, line);
  const heading = judge ? `${system.name}; against annotator ${judgement.annotator + 1}` : system.name;
  const parts = [element("div", [heading], "note"), element("p", output), element("ul", judgedEdits(words, judgement))];
  if (system.examples) {
    const examples = data.examples[line][system.examples[line]].map(([edit, tag, example]) =>
      element("li", [example ? `Example for ${edit} (${tag}): ${example}` : `No stored pair supports ${edit}`]),
    );
    parts.push(element("ul", examples, "examples note"));
  }
  if (system.lists) {
    const texts = system.lists[line].map((number) => data.texts[line][number]);
    parts.push(foldedList(`All ${texts.length} candidates of its n-best list`, words, texts));
  }
  return element("div", parts, "side");
}

function sentence(data, left, right, judge, line) {
  const words = data.sources[line].split(" ");
  const references = data.references.map((numbers) => element("li", marked(words, data.texts[line][numbers[line]])));
  return element("article", [
    element("h4", [`Line ${line + 1}`]),
    side(data, left, right, judge, line),
    side(data, right, left, judge, line),
    element("div", references.length ? ["References", element("ol", references)] : [], "references note"),
  ]);
}
