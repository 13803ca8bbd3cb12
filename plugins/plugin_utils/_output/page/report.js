"use strict";
const hostSets = JSON.parse(document.getElementById("host-sets").textContent);
const form = document.querySelector("form");
const items = [...document.querySelectorAll("[data-hosts]")];

function applyFilters() {
  const host = form.elements.host.value.trim();
  const role = form.elements.role.value;
  const status = form.elements.status.value;
  // A full name means that host alone, so that web1 does not bring web10 with it.
  const exact = hostSets.some((hosts) => hosts.includes(host));
  const hasHost = hostSets.map((hosts) => hosts.some((name) => (exact ? name === host : name.includes(host))));
  const has = (words, wanted) => !wanted || words.split(" ").includes(wanted);
  let shown = 0;
  let rows = 0;
  for (const item of items) {
    const { hosts, roles, statuses } = item.dataset;
    const matches = (!host || hasHost[hosts]) && has(roles, role) && has(statuses, status);
    if (item instanceof SVGElement) {
      item.classList.toggle("faded", !matches);
    } else {
      item.hidden = !matches;
      rows += 1;
      shown += matches ? 1 : 0;
    }
  }
  form.elements.count.value = shown === rows ? "" : `${shown} of ${rows} rows`;
}

form.hidden = false;
form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(applyFilters));
