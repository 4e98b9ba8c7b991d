// Users' text reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("timeline").namespaceURI, tag), attributes, children);

function size(bytes) {
  const power = Math.max(0, Math.floor(Math.log2(Math.abs(bytes)) / 10));
  const value = bytes / 1024 ** power;
  const decimals = power === 0 || Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : 2;
  return `${value.toFixed(decimals)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`;
}

const seconds = (value) => `${Number(value.toPrecision(3))} s`;
const whole = (value) => value.toLocaleString("en");

// A column is [title, value of a row, format]. One with a format holds numbers.
function drawTable(table, columns, rows) {
  const mostRows = 1000;
  const { column: sorted, sign } = table.order ?? {};
  if (sign) {
    const [, value, format] = columns[sorted];
    const collator = new Intl.Collator("en", { numeric: true });
    const compare = format ? (a, b) => (a ?? -1) - (b ?? -1) : collator.compare;
    rows = [...rows].sort((a, b) => sign * compare(value(a), value(b)));
  }
  const heads = columns.map(([title, , format], column) => {
    const button = html("button", {}, title);
    button.onclick = () => {
      table.order = { column, sign: column === sorted ? -sign : format ? -1 : 1 };
      drawTable(table, columns, rows);
      table.querySelectorAll("button")[column].focus();
    };
    const order = column !== sorted ? "none" : sign > 0 ? "ascending" : "descending";
    return html("th", { class: format ? "number" : "", "aria-sort": order }, button);
  });
  const cell = (value, format) => format
    ? html("td", { class: "number" }, value === undefined ? "" : format(value))
    : html("td", { title: value }, value);
  const body = rows.slice(0, mostRows).map((row) =>
    html("tr", {}, ...columns.map(([, value, format]) => cell(value(row), format))));
  const note = rows.length === 0 ? "None." : rows.length > mostRows ? `${mostRows} of ${whole(rows.length)}; sort or search for the rest.` : "";
  table.replaceChildren(html("caption", {}, note), html("thead", {}, html("tr", {}, ...heads)), html("tbody", {}, ...body));
}
