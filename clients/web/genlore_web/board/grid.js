// Draws the groups with plain DOM nodes, and turns pointer and keyboard input into events for the server.
// A card moves only when the server has accepted the move. All text is set through textContent.

const DRAG_THRESHOLD_PIXELS = 5;
const SCROLL_MARGIN_PIXELS = 70;
const SCROLL_STEP_PIXELS = 16;
const FLAGS = {
  violating: ["error", "breaks a constraint"],
  unsatisfied: ["sentiment_dissatisfied", "got nothing they asked for"],
  moved: ["swap_horiz", "moved"],
  locked: ["lock", "locked"],
};

function addNode(parent, className, text = "", attributes = {}) {
  const node = document.createElement("div");
  node.className = className;
  node.textContent = text;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return parent.appendChild(node);
}

// The parts of a card have no class, because Tailwind reads every element with one after each DOM change.
function addPart(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function addIcon(parent, name, kind, title) {
  Object.assign(addPart(parent, "i", name), { title, ariaHidden: true }).dataset.icon = kind;
}

function foldText(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

function getGroupName(node) {
  return node.closest(".board-group").dataset.name;
}

export default {
  template: `<div class="board-grid" role="group" aria-label="Groups" aria-describedby="board-help"></div>`,

  mounted() {
    // None of these is declared in `data`, so Vue does not observe them.
    Object.assign(this, { people: new Map(), groups: new Map(), terms: [], revision: 0 });
    this.$el.addEventListener("pointerdown", this.startDrag);
    this.$el.addEventListener("click", this.handleClick);
    this.$el.addEventListener("keydown", this.handleKey);
    this.$el.addEventListener("focusin", (event) => this.setTabStop(event.target));
    document.addEventListener("keydown", this.handleShortcut);
    this.$emit("ready");
  },

  methods: {
    setPeople(people, attributes, canLock) {
      Object.assign(this, { attributes, canLock });
      for (const [id, name, values] of people) {
        this.people.set(id, { name, values, searchText: foldText([id, name, ...values].join("\n")) });
      }
    },

    updateColumns(columns, names) {
      const focused = this.$el.contains(document.activeElement) && document.activeElement;
      const focusKey = focused && { id: focused.dataset.id, name: getGroupName(focused) };
      for (const column of columns) this.drawGroup(column);
      if (names) {
        this.groups = new Map(names.map((name) => [name, this.groups.get(name)]));
        this.$el.replaceChildren(...this.groups.values());
        this.emptyMessage = addNode(this.$el, "board-no-match", "No group matches.", { role: "status" });
      }
      this.applyFilter();
      if (focusKey && (this.droppedCard || !focused.isConnected)) {
        this.findNode(this.droppedCard ?? focusKey)?.focus({ preventScroll: true });
      }
      this.droppedCard = null;
      this.$el.dataset.revision = ++this.revision;
    },

    drawGroup(column) {
      const group = this.groups.get(column.name) ?? addNode(this.$el, "board-group", "", { role: "group" });
      this.groups.set(column.name, group);
      group.replaceChildren();
      group.setAttribute("aria-label", column.title);
      group.dataset.name = column.name;
      group.classList.toggle("board-violating", column.problems.length > 0);
      group.classList.toggle("board-locked", column.isLocked);
      group.classList.toggle("board-unplaced", !column.name);
      group.hasProblem = column.problems.length > 0 || column.cards.some((card) => card[2].includes("violating"));
      group.searchTexts = [foldText(column.title), ...column.cards.map(([id]) => this.people.get(id).searchText)];

      const size = column.cards.length === 1 ? "1 person" : `${column.cards.length} people`;
      const state = [size, ...column.problems.map((label) => `breaks ${label}`)];
      const label = [column.title, ...state, ...(column.isLocked ? ["locked"] : [])].join(", ");
      const header = addNode(group, "board-header", "", { role: "button", tabindex: -1, "aria-label": label });
      addNode(header, "board-title", column.title, { title: column.title });
      addNode(header, "board-count", column.cards.length);
      if (column.name && this.canLock) {
        const [icon, verb] = column.isLocked ? ["lock", "Unlock"] : ["lock_open", "Lock"];
        addIcon(header, icon, "lock", `${verb} ${column.title}`);
      }
      for (const card of column.cards) this.drawCard(group, ...card);
      for (const problem of column.problems) addNode(group, "board-problem", `Breaks ${problem}`);
      addNode(group, "board-footer", column.figures.map((figure) => `mean ${figure}`).join(" · "));
    },

    drawCard(group, id, role, flags) {
      const { name, values } = this.people.get(id);
      const shown = this.attributes.filter(([index]) => values[index]);
      const details = shown.map(([index, attribute]) => `${attribute} ${values[index]}`);
      const label = [name, role, ...details, ...flags.map((flag) => FLAGS[flag][1])].filter(Boolean).join(", ");
      const classNames = ["board-card", ...flags.map((flag) => `board-${flag}`)].join(" ");
      const card = addNode(group, classNames, "", { role: "button", tabindex: -1, "aria-label": label });
      card.dataset.id = id;
      card.title = [name, ...details].join("\n");
      const line = addPart(card, "div", name);
      if (role) addPart(line, "mark", role);
      for (const flag of flags) addIcon(line, FLAGS[flag][0], flag, FLAGS[flag][1]);
      for (const [index, attribute] of shown) addPart(card, "small", values[index]).dataset.attribute = attribute;
      addIcon(card, "drag_indicator", "handle", "Drag");
    },

    setFilter(text, showsOnlyProblems) {
      this.terms = text.split(/[,，]/).map((term) => foldText(term.trim())).filter(Boolean);
      this.showsOnlyProblems = showsOnlyProblems;
      this.applyFilter();
    },

    applyFilter() {
      const isMatch = (text) => this.terms.some((term) => text.includes(term));
      for (const node of this.$el.querySelectorAll(".board-match")) node.classList.remove("board-match");
      for (const group of this.groups.values()) {
        const hasMatch = group.searchTexts.some(isMatch);
        const isHidden = (this.terms.length > 0 && !hasMatch) || (!!this.showsOnlyProblems && !group.hasProblem);
        if (group.hidden !== isHidden) group.hidden = isHidden;
        for (const card of hasMatch ? group.querySelectorAll(".board-card") : []) {
          card.classList.toggle("board-match", isMatch(this.people.get(card.dataset.id).searchText));
        }
      }
      const first = this.$el.querySelector(".board-group:not([hidden]) .board-header");
      if (this.emptyMessage) this.emptyMessage.hidden = !!first;
      if (!this.tabStop?.isConnected || this.tabStop.closest("[hidden]")) this.setTabStop(first);
      this.markCard("board-selected", this.selected);
      this.markCard("board-held", this.held);
    },

    findNode({ id, name }) {
      const nodes = this.groups.get(name)?.querySelectorAll("[role=button]") ?? [];
      return [...nodes].find((node) => node.dataset.id === id) ?? nodes[0];
    },

    markCard(className, key) {
      this.$el.querySelector(`.${className}`)?.classList.remove(className);
      const node = key && this.findNode(key);
      if (node?.dataset.id) node.classList.add(className);
    },

    setTabStop(node) {
      if (this.tabStop) this.tabStop.tabIndex = -1;
      this.tabStop = node;
      if (node) node.tabIndex = 0;
    },

    setSelected(id, name) {
      this.selected = id === null ? null : { id, name };
      this.markCard("board-selected", this.selected);
    },

    holdCard(card) {
      this.held = card && { id: card.dataset.id, name: getGroupName(card) };
      this.markCard("board-held", this.held);
      card?.setAttribute("aria-pressed", true);
      if (!card) this.$el.querySelector("[aria-pressed]")?.removeAttribute("aria-pressed");
    },

    // A drop on a card is a swap, and a drop anywhere else in a group is a move.
    dropCard(node) {
      const { id, name: source } = this.held;
      this.holdCard(null);
      if (!node || getGroupName(node) === source) return;
      this.droppedCard = { id, name: getGroupName(node) };
      this.$emit("move", id, source, getGroupName(node), node.dataset.id ?? "");
    },

    startDrag(down) {
      const card = down.target.closest(".board-card");
      const isScroll = down.pointerType === "touch" && !down.target.closest("[data-icon=handle]");
      if (!card || down.button !== 0 || isScroll || this.drag) return;
      const listeners = new AbortController();
      const listen = (type, handler) => window.addEventListener(type, handler, { signal: listeners.signal });
      const finishDrag = (target) => {
        listeners.abort();
        if (!this.drag) return;
        this.drag.ghost.remove();
        this.drag.target?.classList.remove("board-target");
        this.drag = null;
        this.dropCard(target);
      };
      listen("pointermove", (event) => {
        const distance = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
        if (event.pointerId !== down.pointerId || (!this.drag && distance < DRAG_THRESHOLD_PIXELS)) return;
        if (!this.drag) {
          this.holdCard(card);
          this.drag = { ghost: addNode(document.body, "board-ghost") };
          requestAnimationFrame(this.scrollAtEdge);
        }
        Object.assign(this.drag, { x: event.clientX, y: event.clientY });
        this.updateDragTarget();
      });
      listen("pointerup", () => finishDrag(this.drag?.target));
      listen("pointercancel", () => finishDrag(null));
      listen("keydown", (event) => event.key === "Escape" && finishDrag(null));
    },

    updateDragTarget() {
      const { drag, held } = this;
      const node = document.elementFromPoint(drag.x, drag.y)?.closest(".board-card, .board-group");
      drag.target?.classList.remove("board-target");
      drag.target = node && getGroupName(node) !== held.name ? node : null;
      drag.target?.classList.add("board-target");
      const partner = this.people.get(drag.target?.dataset.id);
      const action = partner ? `swap with ${partner.name}` : drag.target && `move to ${node.ariaLabel}`;
      drag.ghost.textContent = [this.people.get(held.id).name, action].filter(Boolean).join(": ");
      drag.ghost.style.translate = `${drag.x}px ${drag.y}px`;
    },

    scrollAtEdge() {
      if (!this.drag) return;
      const direction = (this.drag.y > innerHeight - SCROLL_MARGIN_PIXELS) - (this.drag.y < SCROLL_MARGIN_PIXELS);
      if (direction) {
        scrollBy(0, direction * SCROLL_STEP_PIXELS);
        this.updateDragTarget();
      }
      requestAnimationFrame(this.scrollAtEdge);
    },

    handleClick(event) {
      const node = event.target.closest("[role=button]");
      if (!node) return;
      if (event.target.closest(".board-header > i")) this.$emit("lock_group", getGroupName(node));
      else if (this.held) this.dropCard(node);
      else if (node.dataset.id) this.$emit("choose", node.dataset.id, getGroupName(node));
    },

    handleKey(event) {
      if (event.ctrlKey || event.metaKey || event.altKey || this.drag) return;
      const node = event.target;
      const [id, name, key] = [node.dataset.id, getGroupName(node), event.key.toLowerCase()];
      if (key.startsWith("arrow")) this.findNeighbour(node, key)?.focus();
      else if (this.held && (key === " " || key === "enter")) this.dropCard(node);
      else if (key === " ") this.holdCard(id ? node : null);
      else if (key === "escape") this.holdCard(null);
      else if (key === "enter" && id) this.$emit("choose", id, name);
      else if (key === "w" && id && this.canLock) this.$emit("explain", id, name);
      else if (key === "l" && id && this.canLock) this.$emit("lock_item", id);
      else if (key === "l" && name && this.canLock) this.$emit("lock_group", name);
      else return;
      event.preventDefault();
    },

    // Up and down go through a group's header and cards. Left and right go to the same index in another group.
    findNeighbour(node, key) {
      const listNodes = (group) => [...(group?.querySelectorAll("[role=button]") ?? [])];
      const groups = [...this.groups.values()].filter((group) => !group.hidden);
      const group = node.closest(".board-group");
      const index = listNodes(group).indexOf(node);
      const step = key === "arrowdown" || key === "arrowright" ? 1 : -1;
      if (key === "arrowleft" || key === "arrowright") {
        const nodes = listNodes(groups[groups.indexOf(group) + step]);
        return nodes[index] ?? nodes.at(-1);
      }
      const columnCount = getComputedStyle(this.$el).gridTemplateColumns.split(" ").length;
      const nextIndex = Math.min(groups.indexOf(group) + step * columnCount, groups.length - 1);
      const nextNodes = groups[nextIndex] === group ? [] : listNodes(groups[nextIndex]);
      return listNodes(group)[index + step] ?? nextNodes.at(step > 0 ? 0 : -1);
    },

    handleShortcut(event) {
      const key = event.key?.toLowerCase();
      if (!(event.ctrlKey || event.metaKey) || !["y", "z"].includes(key) || event.target.closest("input")) return;
      event.preventDefault();
      this.$emit("step", key === "y" || event.shiftKey ? 1 : -1);
    },
  },
};
