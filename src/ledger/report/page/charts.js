const [width, height] = [640, 340];

// `bands` are {name, colour, bytes(moment)}, from the bottom up.
function drawTimeline(target, place, bands, findings, failure) {
  const [left, right, top, bottom] = [64, width - 24, 22, height - 22 - 18 * findings.length];
  const moments = place.timeline;
  const end = moments.at(-1)?.seconds || 1e-9;
  const x = (time) => (left + (right - left) * time / end).toFixed(1);
  const y = (bytes) => (bottom - (bottom - top) * bytes / (place.peak || 1)).toFixed(1);
  const nodes = [];
  for (let bytes = 0; bytes <= place.peak; bytes += 2 ** Math.max(0, Math.ceil(Math.log2(place.peak / 7)))) {
    nodes.push(svg("line", { class: "grid", x1: left, x2: right, y1: y(bytes), y2: y(bytes) }),
      svg("text", { x: left - 6, y: y(bytes), dy: 4, "text-anchor": "end" }, size(bytes)));
  }
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(end / 6))).find((each) => end / each <= 6);
  for (let time = 0; time <= end; time += step) {
    nodes.push(svg("text", { x: x(time), y: bottom + 16, "text-anchor": "middle" }, seconds(time)));
  }
  // A sample holds until the next one.
  const outline = (levels) => moments.flatMap((moment, i) =>
    [moment, moments[i + 1] ?? moment].map((edge) => `${x(edge.seconds)},${y(levels[i])}`));
  let floor = moments.map(() => 0);
  for (const band of bands) {
    const ceiling = moments.map((moment, i) => floor[i] + band.bytes(moment));
    const points = [...outline(ceiling), ...outline(floor).reverse()].join(" ");
    nodes.push(svg("polygon", { class: "band", points, fill: band.colour }, svg("title", {}, band.name)));
    floor = ceiling;
  }
  const at = x(place.peak_seconds);
  const anchor = at > right - 60 ? "end" : at < left + 60 ? "start" : "middle";
  nodes.push(svg("line", { class: "peak", x1: at, x2: at, y1: top - 4, y2: bottom }),
    svg("text", { class: "peak-label", x: at, y: top - 8, "text-anchor": anchor }, `peak ${size(place.peak)}`));
  if (failure !== undefined) {
    nodes.push(svg("line", { class: "failure", x1: x(failure), x2: x(failure), y1: top, y2: bottom }),
      svg("text", { class: "peak-label", x: x(failure) - 4, y: bottom - 6, "text-anchor": "end" }, `failure at ${size(place.live_at_failure)}`));
  }
  nodes.push(...findingMarks(findings, x, bottom + 30));
  target.replaceChildren(...nodes);
}

// Halves the items by weight and the box along its longer side, which keeps tiles near square.
function tile(items, box, visit) {
  if (items.length <= 1) return items.forEach((item) => visit(item, box));
  const total = items.reduce((sum, item) => sum + item.bytes, 0);
  let [count, first] = [1, items[0].bytes];
  while (count < items.length - 1 && first + items[count].bytes / 2 < total / 2) first += items[count++].bytes;
  const [start, length] = box.width > box.height * 1.6 ? ["x", "width"] : ["y", "height"];
  const cut = box[length] * first / total;
  tile(items.slice(0, count), { ...box, [length]: cut }, visit);
  tile(items.slice(count), { ...box, [start]: box[start] + cut, [length]: box[length] - cut }, visit);
}

// A node is {name, bytes} with either `children`, or a `colour` and `details`.
function drawTreemap(target, root) {
  const nodes = [];
  const visit = (node, box) => {
    if (node.children) {
      return tile(node.children.filter((child) => child.bytes > 0).sort((a, b) => b.bytes - a.bytes), box, visit);
    }
    const tip = svg("title", {}, `${node.name}\n${size(node.bytes)}\n${node.details}`);
    nodes.push(svg("rect", { ...box, class: "view", fill: node.colour }, tip));
    const room = Math.floor((box.width - 10) / 7);
    const clip = (text) => (text.length > room ? `…${text.slice(1 - room)}` : text);
    [node.name, size(node.bytes)].forEach((text, line) => {
      if (room < (line === 0 ? 5 : text.length) || box.height < 20 + 15 * line) return;
      nodes.push(svg("text", { x: box.x + 5, y: box.y + 15 * (line + 1) }, clip(text)));
    });
  };
  visit(root, { x: 0, y: 0, width, height });
  target.replaceChildren(...nodes);
}
