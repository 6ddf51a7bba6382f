// Part of report.js: the element that draws a figure.

{% include "icicle.js" %}

// A chart is drawn when it first comes near the screen, so a long page opens as fast as a short one.
const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && target.start()),
  { rootMargin: "400px" },
);
const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => target.fit()));

class Chart extends HTMLElement {
  connectedCallback() {
    nearScreen.observe(this);
  }

  disconnectedCallback() {
    nearScreen.unobserve(this);
    resized.unobserve(this);
    if (this.plot) Plotly.purge(this.plot);
  }

  get figure() {
    const figure = JSON.parse(this.dataset.figure, (_, value) => (isDark() && DARK_COLORS.get(value)) || value);
    figure.layout.width = Math.max(this.clientWidth, figure.layout.meta.narrowest);
    // The zoom and the hidden series outlast a new theme or width.
    for (const axis of this.zoomed ? ["xaxis", "yaxis"] : []) figure.layout[axis].range = [...this.plot.layout[axis].range];
    this.plot?.data?.forEach(({ visible }, index) => (figure.data[index].visible = visible));
    if (figure.data[0].type === "icicle") {
      const { ids, level } = figure.data[0];
      figure.data[0].level = this.level ??= ids.includes(history.state?.icicle) ? history.state.icicle : level;
      fitIcicle(figure);
    }
    return figure;
  }

  async start() {
    if (this.plot || !this.clientWidth) return;
    nearScreen.unobserve(this);
    this.plot = this.appendChild(document.createElement("div"));
    const drawn = this.draw();
    for (const change of ["plotly_afterplot", "plotly_relayout"]) this.plot.on(change, () => hideCrowdedLabels(this.plot));
    await drawn;
    if (!this.isConnected) return;
    const hrefOf = (event) => event.points[0].customdata;
    const open = (href) => this.dispatchEvent(new CustomEvent("gpuprof-open", { detail: href, bubbles: true }));
    this.plot.on("plotly_hover", (event) => this.classList.toggle("pointing", Boolean(hrefOf(event))));
    this.plot.on("plotly_unhover", () => this.classList.remove("pointing"));
    this.plot.on("plotly_click", (event) => hrefOf(event) && open(hrefOf(event)));
    this.plot.on("plotly_icicleclick", (event) => {
      if (hrefOf(event)) open(hrefOf(event));
      else this.zoomTo(levelAfter(JSON.parse(this.dataset.figure).data[0], this.level, event.points[0].id));
      return false; // in place of Plotly's own zoom
    });
    this.plot.on("plotly_relayouting", () => (this.zoomed = true));
    this.plot.on("plotly_doubleclick", () => (this.zoomed = false));
    this.classList.add("drawn");
    resized.observe(this);
  }

  draw() {
    const { data, layout } = this.figure;
    this.drawnWidth = this.clientWidth;
    return Plotly.react(this.plot, data, layout, { displayModeBar: false, showTips: false, doubleClick: "reset" });
  }

  zoomTo(level) {
    this.level = level;
    history.replaceState({ ...history.state, icicle: level }, ""); // for Back from a kernel's page
    Plotly.Fx.loneUnhover(this.plot.querySelector(".hoverlayer"));
    this.draw();
  }

  fit() {
    if (this.clientWidth && this.clientWidth !== this.drawnWidth) this.draw();
  }

  // As it is on the screen. An image leaves its card behind, so it takes the card's title and basis with it.
  async image(format, caption) {
    await this.start();
    const { data, layout } = structuredClone({ data: this.plot.data, layout: this.plot.layout });
    for (const label of this.plot.querySelectorAll(".annotation.crowded")) layout.annotations[label.dataset.index].visible = false;
    const text = caption.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("$", "&#36;");
    layout.title = { text, x: 0, xref: "container", y: 1, yanchor: "top", pad: { t: 12, l: 12 }, font: { size: 14 } };
    layout.margin.t += 36;
    const size = { width: layout.width, height: layout.height + 36 };
    return Plotly.toImage({ data, layout }, { format, ...size, scale: format === "png" ? 2 : 1 });
  }
}
