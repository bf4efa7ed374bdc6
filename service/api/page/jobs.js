// The list of recent jobs. It follows elements.js.

const faint = (...children) => html("span", { class: "faint" }, ...children);
const cell = (name, main, ...notes) =>
  html("div", { class: name }, html("div", {}, main), html("small", {}, ...notes));
const andMore = (shown, total) => (total > shown ? ` and ${total - shown} more` : "");

// Sets a kernel's own name apart from its namespaces and its template arguments.
function kernelName(name) {
  const [, scope, own, rest] = name.match(/^((?:(?:\w+|\(anonymous namespace\))?::)*)([^<]*)(.*)$/s);
  // Inner namespaces, such as CUB's, would push the name out of sight.
  const outer = scope.replace(/^(.+?::).+::$/, "$1…::");
  return html("code", {}, faint(outer), html("b", {}, own), rest);
}

function subjectCell({ kind, label, kernels, kernel_count, guess }) {
  const kindName = guess ? "compiled ahead" : kind === "step" ? "nvcc step" : kind;
  const file = html("span", { class: "label" }, label.replace(/(kiln:\w{8})\w{56}/, "$1…"));
  const names = kernels.flatMap((name) => [", ", kernelName(name)]).slice(1);
  const notes = [kindName];
  if (kernel_count > (kernels.length ? 1 : 0)) notes.push(` · ${count(kernel_count, "kernel")}`);
  if (!kernels.length) return cell("subject", label ? file : kindName, ...notes);
  if (label !== "kernel.cu") notes.push(" · ", file); // The default name says nothing.
  return cell("subject", html("span", {}, ...names), ...notes);
}

// A token without a name goes by its line in the token file.
const tokenText = (name) => name.replace(/^line /, "token on line ");

// The token and the peer are known. The rest is the caller's word, and never takes their place.
function callerCell({ token_name, peer, user_agent }) {
  const program = user_agent.match(/^kiln\/\S+ \((.*)\)$/)?.[1] ?? user_agent;
  return cell("caller", html("span", {}, tokenText(token_name), token_name ? faint(` ${peer}`) : peer), program);
}

const missReasons = {
  new_inputs: ["New", "No result was stored for these inputs."],
  headers_changed: ["Header changed", "The stored results were made with other headers."],
  evicted: ["Evicted", "Its code was dropped to make room. If that is common, raise --cache-size."],
  recache: ["KILN_RECACHE", "The caller asked for a new job, whatever is stored."],
};

// The title, the explanation, and what changed.
function missTexts({ reason, changes, change_count }) {
  const more = andMore(changes.length, change_count);
  if (changes.length && changes.every((change) => change.startsWith("header "))) {
    const headers = changes.map((change) => change.slice("header ".length));
    return [...missReasons.headers_changed, headers.join(", ") + more];
  }
  if (reason !== "new_inputs" || !change_count) return [...missReasons[reason], ""];
  return ["New variant", "Only a similar job ran before.", changes.length ? changes.join(", ") + more : ""];
}

function headerText({ used, lines, reason }) {
  if (!used) return `no precompiled header: ${reason}`;
  const part = lines ? `precompiled up to line ${lines}` : "precompiled built-in header";
  return reason ? `${part}; no more: ${reason}` : part;
}

// All that a row cuts short, in full.
function jobFacts(job) {
  const { token_name, peer, user_agent } = job.caller;
  const [, explanation, changes] = missTexts(job.miss);
  const kernels = job.kernels.map((name) => html("li", {}, html("code", {}, name)));
  const facts = {
    Kernels: kernels.length &&
      html("div", {}, html("ul", {}, ...kernels), andMore(kernels.length, job.kernel_count)),
    Input: job.label,
    Caller: (token_name ? `${tokenText(token_name)}, from ${peer}` : peer) +
      (job.guess ? ", whose working set was replayed" : ""),
    "Calls itself": user_agent,
    Miss: explanation,
    Changed: changes,
    Headers: job.precompiled_header && headerText(job.precompiled_header),
    Time: `ran ${duration(job.ran_milliseconds)}, after ${duration(job.queued_milliseconds)} in the queue`,
  };
  return html("dl", {}, ...Object.entries(facts).flatMap(([name, value]) =>
    value ? [html("dt", {}, name), html("dd", {}, value)] : []));
}

function jobRow(job) {
  const [why, , changes] = missTexts(job.miss);
  const result = job.error ? html("span", { class: "bad" }, job.error) : duration(job.ran_milliseconds);
  const summary = html("summary", { class: "columns" },
    subjectCell(job),
    cell("target", job.target.replaceAll(",", ", "), job.toolkit && `CUDA ${job.toolkit}`),
    callerCell(job.caller),
    cell("miss", why, changes),
    cell("result", result, timeOfDay(job.time)));
  return html("details", { class: job.error ? "job failed" : "job" },
    summary, jobFacts(job), ...(job.log ? [html("pre", {}, job.log)] : []));
}

// A job keeps its row from one refresh to the next, so an open row stays open and in place.
let jobRows = new Map();
function showJobs({ tenant, role, jobs }) {
  setText("tenant", tenant);
  byId("names-hidden").hidden = role !== "read";
  byId("job-columns").hidden = !jobs.length;
  const before = jobRows;
  jobRows = new Map(jobs.map((job) => {
    const key = JSON.stringify(job);
    return [key, before.get(key) ?? jobRow(job)];
  }));
  const list = byId("jobs");
  const rows = jobs.length ? [...jobRows.values()] : [html("p", {}, "None since the start.")];
  for (const row of [...list.children]) if (!rows.includes(row)) row.remove();
  list.prepend(...rows.filter((row) => !row.isConnected));
}
