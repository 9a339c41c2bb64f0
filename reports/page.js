// Draws each chart as it comes into view, highlights agents, and switches between the cells of a sweep.
(() => {
  "use strict";
  const store = JSON.parse(document.getElementById("charts").textContent);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const drawn = new Map(); // element → { width, view }
  const PANEL = 135, GAP = 16, AXIS = 80, PRINT_WIDTH = 840; // pixels
  let focus = "";

  function unpack(table) {
    const columns = Object.entries(table);
    return columns[0][1].values.map((_, row) =>
      Object.fromEntries(columns.map(([name, { texts, values }]) => [name, texts ? texts[values[row]] : values[row]])),
    );
  }

  function specify(element, width) {
    const [drawing, tables] = JSON.parse(element.dataset.chart);
    const spec = { ...structuredClone(store.drawings[drawing]), config: store.config, padding: 2, datasets: {} };
    for (const [name, index] of Object.entries(tables)) spec.datasets[name] = unpack(store.tables[index]);
    spec.description = element.getAttribute("aria-label");
    spec.params.find((param) => param.name === "focus").value = focus;
    if (spec.facet) {
      const panels = new Set(spec.datasets.rows.map((row) => row[spec.facet.field])).size;
      const fitting = Math.max(1, Math.floor((width - AXIS + GAP) / (PANEL * (width < 500 ? 0.8 : 1) + GAP)));
      spec.columns = Math.ceil(panels / Math.ceil(panels / fitting));
      spec.spec.width = Math.min((width - AXIS + GAP) / spec.columns - GAP, 500);
    } else {
      Object.assign(spec, { width, autosize: { type: "fit-x", contains: "padding" } });
      if (element.closest(".gallery")) spec.height = 140;
    }
    return spec;
  }

  async function draw(element, width = element.clientWidth) {
    if (!width || drawn.get(element)?.width === width) return;
    drawn.get(element)?.view?.finalize();
    const state = { width };
    drawn.set(element, state);
    ({ view: state.view } = await vegaEmbed(element, specify(element, width), { renderer: "svg", actions: false }));
    state.view.addEventListener("click", (_, item) => {
      if (item?.datum?.cell !== undefined) open(`#cell-${item.datum.cell}`);
    });
    element.dataset.drawn = "";
  }

  // Going to the address that is already shown fires no event, and should still scroll to its cell.
  function open(hash) {
    if (location.hash === hash) document.getElementById("cells").scrollIntoView();
    location.hash = hash;
  }

  const inView = new Set();
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting) draw(target);
        inView[isIntersecting ? "add" : "delete"](target);
      }
    },
    { rootMargin: "600px" },
  );
  const watch = (root) => all(".chart", root).forEach((element) => watcher.observe(element));
  addEventListener("resize", () => inView.forEach((element) => draw(element)));

  // Paper has no scrolling, and its layout is not known yet: charts are drawn a little large, and shrink to fit.
  addEventListener("beforeprint", () => {
    for (const element of all(".chart").filter((chart) => !chart.closest("details:not([open])"))) {
      const across = element.closest(".gallery") ? 2.6 : element.closest(".wide") ? 1 : 2;
      draw(element, PRINT_WIDTH / across);
    }
  });
  addEventListener("afterprint", () => inView.forEach((element) => draw(element)));

  function highlight(name) {
    focus = name;
    for (const button of all(".agent")) {
      button.setAttribute("aria-pressed", button.dataset.agent === name);
      button.classList.toggle("faded", name !== "" && button.dataset.agent !== name);
    }
    for (const { view } of drawn.values()) view?.signal("focus", name).runAsync();
  }
  document.addEventListener("click", (event) => {
    const name = event.target.closest(".agent")?.dataset.agent;
    if (name !== undefined) highlight(name === focus ? "" : name);
    const link = event.target.closest("a[href^='#cell-']");
    if (link) open(link.hash);
  });

  watch(document);
  const cells = all("template").map((template) => ({ template, swept: JSON.parse(template.dataset.swept) }));
  if (!cells.length) return;
  const holder = document.getElementById("cell"), selects = all("nav select");
  let current;

  function show(index) {
    current = index;
    for (const element of all(".chart", holder)) {
      drawn.get(element)?.view?.finalize();
      drawn.delete(element);
      inView.delete(element);
      watcher.unobserve(element);
    }
    const { template, swept } = cells[index];
    holder.replaceChildren(template.content.cloneNode(true));
    for (const select of selects) select.value = swept[select.dataset.key];
    document.querySelector("nav output").value = `cell ${template.dataset.cell}`;
    highlight(all(".agent", holder).some((button) => button.dataset.agent === focus) ? focus : "");
    watch(holder);
  }

  function choose(index) {
    history.replaceState(null, "", `#cell-${cells[index].template.dataset.cell}`);
    show(index);
  }

  // A sweep need not be a full cross, so go to the cell with this value that is most like the present one.
  for (const select of selects) {
    select.addEventListener("change", () => {
      const likeness = cells.map(({ swept }) =>
        swept[select.dataset.key] === select.value ? selects.filter((s) => swept[s.dataset.key] === s.value).length : 0,
      );
      choose(likeness.indexOf(Math.max(...likeness)));
    });
  }
  for (const button of all("nav button")) {
    button.addEventListener("click", () => choose((current + cells.length + Number(button.dataset.step)) % cells.length));
  }

  function follow() {
    const index = cells.findIndex(({ template }) => location.hash === `#cell-${template.dataset.cell}`);
    if (index >= 0 || current === undefined) show(Math.max(index, 0));
    if (index >= 0) document.getElementById("cells").scrollIntoView();
  }
  addEventListener("hashchange", follow);
  follow();
})();
