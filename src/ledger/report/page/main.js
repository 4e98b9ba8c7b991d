const report = JSON.parse(byId("report").textContent);
const shelves = report.shelves;
const palette = ["#2f6fb3", "#c9661a", "#2e8b6b", "#9453a8", "#b83f55", "#8a7a1e", "#287f94", "#6b5bd0"];
const mostMarks = 8;
const grey = "#737d8c";

// A shelf comes after its parent.
shelves.forEach((shelf, index) => {
  const parent = shelves[shelf.parent];
  shelf.path = shelf.parent === 0 ? shelf.name : `${parent.path}/${shelf.name}`;
  shelf.top = shelf.parent === 0 ? index : parent.top;
});

const typeOf = (view) => view.type + (view.extents.length ? ` [${view.extents.join(" × ")}]` : "");

// The shelves under the root that ever held the most, and one band for all else.
function bandsOf(place) {
  const most = new Map();
  for (const [shelf, bytes] of place.timeline.flatMap((moment) => moment.bands)) {
    most.set(shelf, Math.max(most.get(shelf) ?? 0, bytes));
  }
  const chosen = [...most.keys()].sort((a, b) => most.get(b) - most.get(a)).slice(0, palette.length);
  const bytesOn = (shelf, moment) => moment.bands.find(([each]) => each === shelf)?.[1] ?? 0;
  // Steady shelves go at the bottom, where the others do not shake them.
  const swing = (shelf) => most.get(shelf) - place.timeline.reduce((sum, moment) => sum + bytesOn(shelf, moment), 0) / place.timeline.length;
  const bands = chosen
    .map((shelf, rank) => ({ shelf, name: shelves[shelf].name, colour: palette[rank], bytes: (moment) => bytesOn(shelf, moment) }))
    .sort((a, b) => swing(a.shelf) - swing(b.shelf));
  const rest = (moment) => chosen.reduce((left, shelf) => left - bytesOn(shelf, moment), moment.total);
  return place.timeline.some(rest) ? [...bands, { name: "all else", colour: grey, bytes: rest }] : bands;
}

function treeAtPeak(name, bands) {
  const colourOf = (shelf) => bands.find((band) => band.shelf === shelf.top)?.colour ?? grey;
  const nodes = shelves.map((shelf) => ({ bytes: shelf.places[name]?.at_peak ?? 0, children: [] }));
  shelves.forEach((shelf, index) => index > 0 && nodes[shelf.parent].children.push(nodes[index]));
  for (const view of report.places[name].at_peak) {
    const shelf = shelves[view.shelf];
    const details = [typeOf(view), shelf.path && `on ${shelf.path}`, view.region && `made in ${view.region}`, siteOf(view)];
    nodes[view.shelf].children.push({ name: view.label, bytes: view.bytes, colour: colourOf(shelf), details: details.filter(Boolean).join("\n") });
  }
  nodes.forEach((node, index) => {
    const bytes = node.children.reduce((left, child) => left - child.bytes, node.bytes);
    node.children.push({ name: "smaller Views", bytes, colour: colourOf(shelves[index]), details: shelves[index].path });
  });
  return nodes[0];
}

function drawSearchable(name) {
  const wanted = byId("search").value.trim().toLowerCase();
  const matches = (...texts) => texts.some((text) => text.toLowerCase().includes(wanted));
  drawTable(byId("views"), [
    ["Label", (view) => view.label],
    ["Size", (view) => view.bytes, size],
    ["Shelf", (view) => shelves[view.shelf].path],
    ["Type", typeOf],
    ["Made in", (view) => view.region],
    ["Call site", siteOf],
  ], report.places[name][byId("moment").value].filter((view) => matches(view.label, shelves[view.shelf].path, view.type, view.region, siteOf(view))));
  const figure = (key) => (shelf) => shelf.places[name][key];
  drawTable(byId("shelves"), [
    ["Shelf", (shelf) => shelf.path || "(all)"],
    ["At the peak", figure("at_peak"), size],
    ["Its own peak", figure("peak"), size],
    ["Live", figure("live"), size],
    ["Count", figure("count"), whole],
    ["Budget", figure("budget"), size],
  ], shelves.filter((shelf) => shelf.places[name] && matches(shelf.path)));
}

function showPlace(name) {
  const place = report.places[name];
  const bands = bandsOf(place);
  for (const button of byId("places").children) button.setAttribute("aria-pressed", button.value === name);
  byId("headline").replaceChildren(`The peak in ${name} memory was `, html("strong", {}, size(place.peak)),
    `, ${seconds(place.peak_seconds)} into a run of ${seconds(report.seconds)}.`);
  byId("legend").replaceChildren(...bands.map((band) => html("span", {}, html("i", { style: `background:${band.colour}` }), band.name)));
  const marked = report.findings.map((finding, index) => ({ ...finding, index })).filter((finding) => finding.place === name);
  drawTimeline(byId("timeline"), place, bands, marked.slice(0, mostMarks), report.failure ? report.failure_seconds : undefined);
  drawTreemap(byId("treemap"), treeAtPeak(name, bands));
  byId("search").oninput = byId("moment").onchange = () => drawSearchable(name);
  drawSearchable(name);
}

function drawPlain(id, columns, rows = report[id]) {
  drawTable(byId(id), columns.map(([title, key, format]) => [title, (row) => row[key], format]), rows);
}

const placeNames = Object.keys(report.places).sort((a, b) => report.places[b].peak - report.places[a].peak);
for (const name of placeNames) {
  const button = html("button", { value: name }, `${name} · ${size(report.places[name].peak)}`);
  button.onclick = () => showPlace(name);
  byId("places").append(button);
}
drawFindings(report, showPlace);
if (report.failure) byId("moment").value = "at_failure";
else byId("at-failure").remove();
byId("place").hidden = placeNames.length === 0;
byId("headline").textContent = "Nothing was put on the ledger.";
if (placeNames.length > 0) showPlace(placeNames[0]);
byId("refusal").hidden = !report.last_refusal && !report.failure;
byId("refusal").textContent = [report.failure && `At ${seconds(report.failure_seconds)}, ${report.failure}.`,
  report.last_refusal && `Out of memory: ${report.last_refusal}`].filter(Boolean).join("\n");

drawPlain("memories", [["Memory", "name"], ["Capacity", "capacity", size], ["Used", "used", size], ["= Live", "live", size],
  ["+ Idle in the pool", "idle", size], ["+ Context", "context", size], ["+ Stack reserve", "stack_reserve", size],
  ["+ Unexplained", "unexplained", size], ["Stack raised by", "stack_kernel"]]);
drawPlain("pools", [["Pool", "name"], ["Live", "live", size], ["Pending", "pending", size], ["Reserved", "reserved", size],
  ["Peak reserved", "peak_reserved", size], ["Slabs taken", "upstream_allocations", whole], ["Waits", "waits", whole]]);
drawPlain("paged", [["Paged View", "name"], ["Page size", "page_bytes", size], ["Pages", "pages", whole], ["Frames", "frames", whole],
  ["Hits", "hits", whole], ["Misses", "misses", whole], ["Evictions", "evictions", whole], ["Read", "bytes_read", size],
  ["Written", "bytes_written", size], ["Stalled", "stall_seconds", seconds], ["Decoded", "bytes_decoded", size],
  ["Better page shape", "better_page_shape", (shape) => shape.join(" x ")]]);
byId("packed").hidden = !report.packing.bytes_in && !report.packing.passed_on;
drawPlain("packing", [["Packed", "bytes_in", size], ["Into", "bytes_out", size], ["Ratio", "ratio", (ratio) => ratio.toFixed(2)],
  ["Passed on", "passed_on", whole], ["Packing", "pack_seconds", seconds], ["Unpacking", "unpack_seconds", seconds]], [report.packing]);
