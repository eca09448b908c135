// One panel's job: its progress, its cancel button, its errors and its code.

import * as api from "./api.js";
import { showCode } from "./code.js";

export class Runner {
  #current = null;

  constructor(panel) {
    const find = (selector) => panel.querySelector(selector);
    [this.bar, this.status, this.problem, this.code] = ["progress", "[role=status]", ".problem", ".code"].map(find);
    this.cancelButton = find("[name=cancel]");
    this.cancelButton.onclick = () => this.#cancel();
    addEventListener("pagehide", () => this.#cancel());
  }

  reset(invitation = "") {
    this.#cancel();
    this.#settle();
    this.status.textContent = invitation;
    this.problem.textContent = "";
    this.code.replaceChildren();
  }

  /** Resolves to the result, or to nothing if the job failed, was canceled, or was overtaken by another. */
  async run(kind, model, makeBody, hear = () => {}) {
    this.reset("Waiting for a worker…");
    const turn = (this.#current = {});
    this.bar.removeAttribute("value");
    this.bar.hidden = this.cancelButton.disabled = false;
    try {
      const body = makeBody();
      showCode(this.code, kind, kind, model.name, body);
      turn.job = await api.submit(kind, { model: model.name, ...body });
      if (turn.unwanted) await api.cancel(turn.job);
      const job = await api.follow(turn.job, (event) => {
        if (turn !== this.#current) return;
        if (event.type === "progress") this.bar.value = event.done / event.total;
        this.status.textContent = event.type === "restarted" ? "The worker was lost; starting again…" : "Running…";
        hear(event);
      });
      if (turn !== this.#current) return;
      if (job.error) throw api.errorOf(job.error);
      const seconds = (new Date(job.finished_at) - new Date(job.created_at)) / 1000;
      const summary = `Done in ${seconds.toFixed(2)} s, with seed ${job.result.seed}.`;
      this.status.textContent = [summary, ...job.result.warnings.map((warning) => `Note: ${warning}.`)].join(" ");
      showCode(this.code, kind, kind, model.name, { ...body, seed: job.result.seed });
      return job.result;
    } catch (error) {
      if (turn !== this.#current) return;
      this.status.textContent = error.code === "canceled" ? "Canceled." : "";
      if (error.code !== "canceled") this.problem.textContent = error.message;
    } finally {
      if (turn === this.#current) this.#settle();
    }
  }

  #cancel() {
    if (!this.#current) return;
    this.#current.unwanted = true;
    if (this.#current.job) api.cancel(this.#current.job).catch((error) => (this.problem.textContent = error.message));
  }

  #settle() {
    this.#current = null;
    this.bar.hidden = this.cancelButton.disabled = true;
  }
}
