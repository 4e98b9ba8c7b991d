const siteOf = ({ site }) => (site ? `${site.file}${site.line ? `:${site.line}` : ""} in ${site.function || "?"}` : "");

// Each is numbered, as its mark on the timeline is. `choose` shows a finding's place.
function drawFindings(report, choose) {
  byId("findings").replaceChildren(...report.findings.map((finding, index) => {
    const place = [siteOf(finding), finding.region && `region ${finding.region}`].filter(Boolean).join(", ");
    const item = html("li", { id: `finding-${index}` },
      html("button", { class: "number-badge", title: "Show on the timeline" }, String(index + 1)),
      html("div", {}, html("p", {}, html("strong", {}, finding.kind.replace("_", " ")), ` ${finding.summary}.`),
        html("p", { class: "note" }, place), html("p", {}, `${finding.advice}.`)));
    item.firstChild.onclick = () => {
      choose(finding.place);
      singleOut(index);
    };
    return item;
  }));
  byId("no-findings").textContent = report.findings.length > 0 ? ""
    : report.sought_findings ? "None." : "They were not sought; LARDER_FINDINGS=on does that.";
}

function singleOut(index) {
  for (const node of document.querySelectorAll(".chosen")) node.classList.remove("chosen");
  for (const id of [`finding-${index}`, `mark-${index}`]) byId(id)?.classList.add("chosen");
  byId(`finding-${index}`).scrollIntoView({ block: "nearest" });
}

// A bar from a finding's first moment to its last, in a row of its own under the timeline.
function findingMarks(findings, x, top) {
  return findings.map((finding, row) => {
    const [y, from, to] = [top + 18 * row, x(finding.first_seconds), x(finding.last_seconds)];
    const isLate = from > width / 2;
    const name = `${finding.kind.replace("_", " ")}: ${finding.label.slice(0, 32)}`;
    const mark = svg("g", { class: "finding", id: `mark-${finding.index}` }, svg("title", {}, finding.summary),
      svg("rect", { x: from, y: y - 7, width: Math.max(to - from, 1), height: 14, rx: 3 }),
      svg("circle", { cx: from, cy: y, r: 8 }),
      svg("text", { class: "number-text", x: from, y: y + 4, "text-anchor": "middle" }, String(finding.index + 1)),
      svg("text", { x: Number(from) + (isLate ? -12 : 12), y: y + 4, "text-anchor": isLate ? "end" : "start" }, name));
    mark.onclick = () => singleOut(finding.index);
    return mark;
  });
}
