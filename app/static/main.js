// Choosing a model and a panel. The address keeps both, so that a page can be linked to.

import * as about from "./about.js";
import { ask } from "./api.js";
import { offer } from "./dom.js";
import * as sample from "./sample.js";
import * as score from "./score.js";

const RETRY_MILLISECONDS = 2000;

const [chooser, notice, main, key] = ["#model", "#notice", "main", "#key"].map((selector) => document.querySelector(selector));
const tabs = [...document.querySelectorAll("[role=tab]")], place = new URLSearchParams(location.hash.slice(1));
let retry;

function remember(name, value) {
  place.set(name, value);
  history.replaceState(null, "", `#${place}`);
}

function open(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  remember("view", chosen.getAttribute("aria-controls"));
}

async function reporting(work) {
  clearTimeout(retry);
  try {
    await work();
  } catch (error) {
    notice.textContent = error.message;
    main.hidden = true;
    if (error.code === "unauthorized") key.focus();
    else retry = setTimeout(reporting, RETRY_MILLISECONDS, listModels);
  }
}

async function showModel() {
  const model = await ask(`models/${encodeURIComponent(chooser.value)}`);
  if (model.name !== chooser.value) return;
  remember("model", model.name);
  for (const panel of [sample, score, about]) panel.show(model);
  notice.textContent = model.ready ? "" : "This model has no worker at the moment, so its jobs will wait.";
  main.hidden = false;
  main.dataset.model = model.name;
}

async function listModels() {
  const { models } = await ask("models"), cost = (model) => model.length * model.parameters;
  if (!models.length) throw new Error("No worker has offered a model yet. Still looking…");
  offer(chooser, models.map(({ name }) => name));
  chooser.value = (models.find(({ name }) => name === place.get("model")) ?? models.toSorted((a, b) => cost(a) - cost(b))[0]).name;
  await showModel();
}

tabs.forEach((tab, index) => {
  tab.onclick = () => open(tab);
  tab.onkeydown = (event) => {
    const next = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    open(tabs.at(next));
    tabs.at(next).focus();
  };
});
chooser.onchange = () => reporting(showModel);
key.onchange = () => reporting(listModels);
document.querySelector("#access").onsubmit = (event) => event.preventDefault();

main.hidden = true;
open(tabs.find((tab) => tab.id === `tab-${place.get("view")}`) ?? tabs[0]);
reporting(listModels);
