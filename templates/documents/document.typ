// Lays out a `PdfDocument`, as serialized by retention/documents/rendering.py. Its text is JSON data, never markup.
#let doc = json(bytes(sys.inputs.document))
#let (text-colour, muted-colour, grid-colour, accent-colour) = ("text", "muted", "grid", "accent").map(name => rgb(doc.colours.at(name)))
#let truncate(body, max-length) = if body.clusters().len() > max-length { body.clusters().slice(0, max-length).join() + "…" } else { body }

#set document(title: doc.title)
// Typst embeds this font, so it is available on every machine.
#set text(font: "Libertinus Serif", size: 11pt, fill: text-colour, lang: doc.language, ligatures: false)
#set par(leading: 0.6em, spacing: 0.9em)
#set list(spacing: 0.8em, marker: text(fill: accent-colour, "•"))
#set page(paper: "a4", margin: (x: 20mm, top: 20mm, bottom: 22mm), footer: context {
  set text(size: 9pt, fill: muted-colour)
  truncate(doc.title, if doc.warning == "" { 85 } else { 50 })
  if doc.warning != "" [ · #truncate(doc.warning, 40)]
  h(1fr)
  [#doc.page_label #counter(page).display() #doc.of_label #counter(page).final().first()]
})

#set heading(numbering: (..parts) => if parts.pos().len() < 3 { numbering("1.1", ..parts) })
#show heading: set text(fill: accent-colour)
#show heading.where(level: 1): set text(size: 17pt)
#show heading.where(level: 1): set block(above: 1.7em, below: 0.8em)
#show heading.where(level: 2): set text(size: 13pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.8em)
#show outline.entry.where(level: 1): set block(above: 0.8em)

#let render-caption(body) = if body != "" { block(sticky: true, above: 1.2em, below: 0.6em, text(size: 10pt, weight: "bold", body)) }
#let render-callout(border-colour, background, body) = block(width: 100%, inset: 9pt, fill: background, stroke: (left: 3pt + border-colour), breakable: false, body)

#let paragraph-renderers = (
  plain: body => par(body),
  intro: body => block(sticky: true, par(body)),
  lead: body => par(text(size: 12.5pt, body)),
  note: body => par(text(size: 9.5pt, fill: muted-colour, body)),
  notice: body => render-callout(accent-colour, rgb("#e7f0f8"), body),
  warning: body => render-callout(rgb("#c98a00"), rgb("#fdf3dc"), body),
)

#let render-definition-list(items) = {
  set text(size: 10pt)
  table(
    columns: (1fr, 2.6fr),
    stroke: (_, y) => (top: if y > 0 { 0.4pt + grid-colour }),
    inset: (left: 0pt, right: 8pt, y: 4.5pt),
    ..items.map(((term, definition)) => (strong(term), definition)).flatten(),
  )
}

#let render-statistics(items) = grid(
  columns: (1fr,) * calc.min(items.len(), 4),
  gutter: 7pt,
  inset: 8pt,
  stroke: 0.6pt + grid-colour,
  ..items.map(((value, label)) => grid.cell(breakable: false)[
    #text(size: 19pt, weight: "bold", value) \ #text(size: 9.5pt, fill: muted-colour, label)
  ]),
)

#let render-table(item) = {
  let numeric-column-count = item.header.len() - item.text_column_count
  let row-count = item.rows.len()
  // A numeric column fits its cells and its header, but all of them together take at most 350 pt.
  let compute-numeric-width(x) = calc.min(
    350 / numeric-column-count,
    12 + calc.max(..item.rows.map(row => row.at(x).clusters().len() * 4.9), calc.min(item.header.at(x).len() * 5.2, if item.header.at(x).len() > 30 { 100 } else { 58 })),
  ) * 1pt
  let compute-text-width(x) = calc.pow(calc.max(item.header.at(x).len(), ..item.rows.map(row => row.at(x).len()), 8), 0.6) * 1fr
  render-caption(item.caption)
  set text(size: 9.5pt)
  set par(leading: 0.45em)
  show table.cell.where(y: 0): set text(weight: "bold", fill: muted-colour, size: 9pt, hyphenate: numeric-column-count > 6)
  show table.cell.where(y: row-count): set text(weight: if item.has_total_row { "bold" } else { "regular" })
  block(breakable: row-count > 8, table(
    columns: range(item.text_column_count).map(compute-text-width) + range(item.text_column_count, item.header.len()).map(compute-numeric-width),
    align: (x, y) => (if x < item.text_column_count { left } else { right }) + (if y == 0 { bottom } else { top }),
    stroke: (_, y) => (bottom: if y == 0 { 0.8pt + muted-colour } else { 0.4pt + grid-colour }),
    inset: (x: 4pt, y: 4.5pt),
    table.header(..item.header.map(body => truncate(body, 70))),
    ..item.rows.flatten().map(body => table.cell(breakable: body.len() > 1500, body)),
  ))
}

#let render-figure(item) = {
  let body = block(breakable: false, width: calc.max(item.width, 481) * 1pt, {
    render-caption(item.caption)
    image(bytes(item.svg), format: "svg", width: item.width * 1pt, alt: item.caption)
  })
  if item.fits_page { block(above: 1.2em, body) } else { page(width: calc.max(item.width, 481) * 1pt + 40mm, height: auto, body) }
}

#let block-renderers = (
  heading: item => {
    if item.starts_new_page { pagebreak(weak: true) }
    heading(level: item.level, ..if item.level > 2 { (numbering: none) }, item.text)
  },
  paragraph: item => if item.text != "" { paragraph-renderers.at(item.style)(item.text) },
  bullet_list: item => list(..item.items),
  statistics: item => if item.items != () { render-statistics(item.items) },
  definition_list: item => render-definition-list(item.items),
  legend: item => block(sticky: true, text(size: 10pt, item.items.map(((name, colour)) => [#box(square(size: 7pt, fill: rgb(colour)))~#name]).join(h(1.2em)))),
  table: render-table,
  figure: render-figure,
)

#v(12mm)
#text(size: 13pt, fill: muted-colour, doc.subtitle)
#block(above: 0.9em, below: 1.2em, par(leading: 0.4em, text(size: 25pt, weight: "bold", fill: accent-colour, doc.title)))
#line(length: 100%, stroke: 1.2pt + accent-colour)
#if doc.metadata != () { render-definition-list(doc.metadata) }
#if doc.warning != "" { (paragraph-renderers.warning)(doc.warning) }
#outline(title: doc.contents_label, depth: 2)
#pagebreak(weak: true)
#for item in doc.blocks { block-renderers.at(item.kind)(item) }
