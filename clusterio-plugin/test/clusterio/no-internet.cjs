// Preloaded into Clusterio, which asks factorio.com for versions whenever an instance starts.

const { fetch } = globalThis;

globalThis.fetch = async (resource, options) => {
  const { hostname } = new URL(resource.url ?? resource);
  if (hostname === "127.0.0.1") return fetch(resource, options);
  // An empty page reads as "no versions to download".
  return new Response("");
};
