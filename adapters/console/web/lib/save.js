/**
 * Has the browser save a file.
 * @param {string} name
 * @param {BlobPart} content
 */
export function save(name, content) {
  // With any other type, a browser might open it as a page of the console's origin.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
