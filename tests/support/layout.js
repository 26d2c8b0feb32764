// What a reader could not read on the page as it is laid out, in a sentence for each fault.
// `mayScroll` selects the boxes that may hide text for the reader to scroll to; null selects none.
(mayScroll) => {
  const SLACK = 1; // pixels
  const LEADING = 0.2; // the share of a line's box, above and below, that holds no ink
  const SHORT_WORD = /(?<!\S)[\p{L}\p{N}$€.,%]{2,12}(?!\S)/gu;
  const faults = new Set();

  const corners = ({ x, y, width, height }, trim = 0) => {
    const top = y + trim * height, bottom = y + (1 - trim) * height;
    return [[x, top], [x + width, top], [x + width, bottom], [x, bottom]].map((at) => new DOMPoint(...at));
  };

  function rectangles(node, start = 0, end = node.length) {
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    return [...range.getClientRects()].filter((box) => box.width > 0);
  }

  // The outline of each line. Text in a drawing may be turned.
  function outlines(node) {
    const drawn = node.parentElement.closest("text");
    if (drawn) return [corners(drawn.getBBox(), LEADING).map((at) => at.matrixTransform(drawn.getScreenCTM()))];
    const words = [...node.data.matchAll(/\S+/g)]; // a space may hang over the end of a line
    const spans = getComputedStyle(node.parentElement).whiteSpace === "pre-wrap" ? words : [/\S.*\S|\S/s.exec(node.data)];
    return spans.flatMap((span) => rectangles(node, span.index, span.index + span[0].length)).map((box) => corners(box, LEADING));
  }

  // Two rectangles are apart if their shadows are, along a side of either.
  const overlap = (one, other) =>
    [one, other].flatMap(([a, b, c]) => [[a, b], [b, c]]).every(([from, to]) => {
      const x = to.x - from.x, y = to.y - from.y;
      const [first, second] = [one, other].map((shape) => shape.map((at) => (at.x * x + at.y * y) / Math.hypot(x, y)));
      return Math.min(Math.max(...first), Math.max(...second)) - Math.max(Math.min(...first), Math.min(...second)) > SLACK;
    });

  const beside = (shape, box) => shape.some((at) => at.x < box.left - SLACK || at.x > box.right + SLACK);
  const beyond = (shape, box) => shape.some((at) => at.y < box.top - SLACK || at.y > box.bottom + SLACK);
  const tag = (element) => [element.localName, ...element.classList].join(".");

  function report(node, fault) {
    const within = (selector) => node.parentElement.closest(selector);
    const part = within("figure")?.dataset.name ?? tag(within("table") ?? node.parentElement);
    faults.add(`${within("section[id]")?.id ?? "page"}, ${part}: ${quoted(node)} ${fault}`);
  }
  const quoted = (node) => `"${node.data.trim().replace(/\s+/g, " ").slice(0, 40)}"`;

  // Returns the box in which the line scrolls, or else the page.
  function checkBounds(node, shape) {
    for (let box = node.parentElement; box; box = box.parentElement) {
      const style = getComputedStyle(box), bounds = box.getBoundingClientRect();
      if (mayScroll && box.matches(mayScroll) && style.overflowX === "auto") return box;
      if (box.ownerSVGElement || ["inline", "contents"].includes(style.display) && box.localName !== "svg") continue;
      const clips = style.overflowX !== "visible";
      if (beside(shape, bounds) || (clips && beyond(shape, bounds))) {
        report(node, `${clips ? "is cut off by" : "runs out of"} ${tag(box)}`);
        break;
      }
    }
    return document.body;
  }

  const lines = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (!node.data.trim() || !node.parentElement.checkVisibility() || !rectangles(node).length) continue;
    for (const shape of outlines(node)) {
      const heights = shape.map((at) => at.y);
      lines.push({ node, shape, layer: checkBounds(node, shape), top: Math.min(...heights), bottom: Math.max(...heights) });
    }
    if (node.parentElement.closest("text")) {
      if (node.data.includes("…")) report(node, "is cut short");
    } else if (rectangles(node).length > 1) {
      for (const word of node.data.matchAll(SHORT_WORD)) {
        const rows = new Set(rectangles(node, word.index, word.index + word[0].length).map((box) => box.y));
        if (rows.size > 1) report(node, `is so squeezed that "${word[0]}" breaks`);
      }
    }
  }

  lines.sort((one, other) => one.top - other.top);
  lines.forEach((one, index) => {
    for (let next = index + 1; lines[next]?.top < one.bottom; next++) {
      const other = lines[next];
      if (one.layer === other.layer && overlap(one.shape, other.shape)) report(one.node, `overlaps ${quoted(other.node)}`);
    }
  });

  for (const input of document.querySelectorAll("input")) {
    if (input.scrollWidth > input.clientWidth + SLACK) faults.add(`${input.name}: "${input.value}" is cut off by input`);
  }
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth > clientWidth) faults.add(`The page is ${scrollWidth} px wide, in ${clientWidth} px`);
  return [...faults];
}
