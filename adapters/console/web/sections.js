// Which page belongs to which address, and who is offered it.

import { visible } from "./lib/format.js";
import { segments } from "./lib/location.js";
import { may } from "./lib/viewer.js";
import { backupPage } from "./pages/backup.js";
import { clientPage } from "./pages/client.js";
import { clientsPage } from "./pages/clients.js";
import { delayedPage } from "./pages/delayed.js";
import { exchangePage } from "./pages/exchange.js";
import { exchangesPage } from "./pages/exchanges.js";
import { overviewPage } from "./pages/overview.js";
import { policiesPage } from "./pages/policies.js";
import { publishPage } from "./pages/publish.js";
import { queuePage } from "./pages/queue.js";
import { queuesPage } from "./pages/queues.js";
import { retainedPage } from "./pages/retained.js";
import { userPage } from "./pages/user.js";
import { usersPage } from "./pages/users.js";
import { vhostPage } from "./pages/vhost.js";
import { vhostsPage } from "./pages/vhosts.js";
import { empty, heading } from "./ui/layout.js";

/** @typedef {(until: AbortSignal, ...segments: string[]) => () => import("./lib/dom.js").View} Page */

/**
 * @typedef {object} Section
 * @property {import("./ui/icons.js").Icon} name also the first segment of its addresses
 * @property {string} label
 * @property {string} group
 * @property {Page[]} pages by the number of segments that follow
 * @property {Parameters<typeof may>[0]} [tag]
 */

/** @type {Page} */
const noPage = () => () => [heading("Not found"), empty("The console has no such page.")];

/** @type {Page} */
const closedPage = () => () => [heading("Not allowed"), empty("Your user lacks the tag that this page needs.")];

/** @type {Section[]} */
const SECTIONS = [
  { group: "", name: "overview", label: "Overview", pages: [overviewPage] },
  { group: "", name: "queues", label: "Queues", pages: [queuesPage, noPage, queuePage, queuePage] },
  { group: "", name: "exchanges", label: "Exchanges", pages: [exchangesPage, noPage, exchangePage, exchangePage] },
  { group: "", name: "clients", label: "Clients", pages: [clientsPage, clientPage] },
  { group: "Messages", name: "publish", label: "Publish", pages: [publishPage] },
  { group: "Messages", name: "delayed", label: "Delayed", pages: [delayedPage] },
  { group: "Messages", name: "retained", label: "Retained", pages: [retainedPage] },
  { group: "Manage", name: "users", label: "Users", pages: [usersPage, userPage], tag: "administrator" },
  { group: "Manage", name: "vhosts", label: "Vhosts", pages: [vhostsPage, vhostPage] },
  { group: "Manage", name: "policies", label: "Policies", pages: [policiesPage], tag: "policymaker" },
  { group: "Manage", name: "backup", label: "Backup", pages: [backupPage], tag: "administrator" },
];

export const offeredSections = () => SECTIONS.filter(({ tag }) => !tag || may(tag));

/**
 * Opens the page of the present address.
 * @param {AbortSignal} until
 */
export function openPage(until) {
  const [first, ...rest] = segments();
  const section = SECTIONS.find(({ name }) => name === (first || "overview"));
  const page = section && !offeredSections().includes(section) ? closedPage : section?.pages[rest.length];
  const subject = rest.slice(0, 2).at(-1);
  document.title = [subject && visible(subject), section?.label, "Warren"].filter(Boolean).join(" · ");
  return { section, view: (page ?? noPage)(until, ...rest) };
}
