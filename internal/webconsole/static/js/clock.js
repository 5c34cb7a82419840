// The controller's time, so that a browser with a wrong clock shows right ages.

// A Date header has whole seconds and takes a while to arrive.
const tolerance = 5000;

let skew = 0;

export function setClock(dateHeader) {
  const difference = Date.parse(dateHeader) - Date.now();
  skew = Math.abs(difference) > tolerance ? difference : 0;
}

export function now() {
  return Date.now() + skew;
}
