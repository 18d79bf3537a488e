// What the page shows is all in its address, so that it can be reloaded, shared and gone back to.

class Address {
  // `render` is given each state: an object of texts, without those that have their usual value.
  constructor(render) {
    Object.assign(this, { render, rendered: Promise.resolve() });
    addEventListener("popstate", () => this.open());
  }

  open() {
    return this.show(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  }

  // Only a `step` can be undone with Back: zooming and typing would fill the history.
  go(changes, { step = false } = {}) {
    const state = Object.fromEntries(Object.entries({ ...this.state, ...changes }).filter(([, text]) => text));
    const shown = this.show(state);
    const hash = `#${new URLSearchParams(state)}`.replaceAll("%2C", ",");
    history[step && hash !== location.hash ? "pushState" : "replaceState"](null, "", hash);
    return shown;
  }

  // Drawing takes a while, so one state waits for another, and is skipped if a newer one comes meanwhile.
  show(state) {
    this.state = state;
    document.body.setAttribute("aria-busy", true);
    const render = async () => {
      if (state === this.state) await this.render(state);
      if (state === this.state) document.body.setAttribute("aria-busy", false);
    };
    return (this.rendered = this.rendered.then(render).catch(reportError));
  }
}
