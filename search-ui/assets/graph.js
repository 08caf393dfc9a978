// In the link graph, a click on a host highlights its neighbours. Without this, it puts the host in the centre.
(() => {
  "use strict";

  const graph = document.getElementById("graph");
  const status = document.querySelector("#chosen [role=status]");
  const centring = document.querySelector("#chosen a");
  if (!graph || !status || !(centring instanceof HTMLAnchorElement)) return;
  const invitation = status.firstElementChild?.textContent ?? "";

  /** @param {Element | null} chosen */
  const highlight = (chosen) => {
    const host = chosen?.getAttribute("data-host");
    const [targets, sources] = [new Set(), new Set()];
    for (const edge of document.querySelectorAll("[data-source]")) {
      const [source, target] = [edge.getAttribute("data-source"), edge.getAttribute("data-target")];
      if (source === host) targets.add(target);
      if (target === host) sources.add(source);
      edge.classList.toggle("near", source === host || target === host);
    }
    for (const node of graph.querySelectorAll("[data-host]")) {
      const own = node.getAttribute("data-host");
      node.classList.toggle("near", own === host || targets.has(own) || sources.has(own));
      node.ariaCurrent = own === host ? "true" : null;
    }
    status.textContent = host
      ? `${host} linked to ${targets.size} of these hosts, and ${sources.size} linked to it.`
      : invitation;
    centring.hidden = !chosen || chosen.matches(".level-0");
    centring.href = chosen?.getAttribute("href") ?? "";
  };

  graph.addEventListener("click", (event) => {
    if (!(event.target instanceof Element) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    highlight(event.target.closest("[data-host]:not([aria-current])"));
  });
  addEventListener("keydown", ({ key }) => key === "Escape" && highlight(null));
  const frame = graph.parentElement;
  frame?.scrollTo((frame.scrollWidth - frame.clientWidth) / 2, 0);
})();
