import { Faults } from '../../../../src/sandbox/hcp/api/faults';
import { Refusal } from '../../../../src/sandbox/hcp/api/jsonapi';
import { rateHeaders, RateLimiter } from '../../../../src/sandbox/hcp/api/rate-limiter';
import { answer } from '../../../../src/sandbox/hcp/api/router';
import { Organization } from '../../../../src/sandbox/hcp/model/organization';

const TIMEOUT_MS = 15_000;
const SINCE = 'filter[last-ping-since]';

/** The simulator's routes, limits and faults with no socket, so that fake timers govern all of it. */
export class Service extends Organization {
  log = [];
  faults = new Faults();
  caller = { name: 'default', user: 'default', denied: [] };
  productHeaders = {};
  #limiter = new RateLimiter({ perSecond: 30, runListsPerMinute: 30 }, this.switches);

  /** Answers as undici would. To a caller whose clock is wrong, the service's clock is `skewMs` ahead. */
  async serve({ origin, path, method, headers }, { skewMs, partitioned }) {
    const url = new URL(origin + path);
    const request = { at: Date.now(), method, path: url.pathname, query: Object.fromEntries(url.searchParams) };
    const fault = partitioned ? { effect: 'hang' } : this.faults.strike(request);
    if (!partitioned) this.log.push(request);
    if (fault?.effect === 'hang') await new Promise((resolve) => setTimeout(resolve, TIMEOUT_MS));
    if (typeof fault?.effect === 'string') throw new Error('the connection failed');

    const shifted = (time, byMs) => new Date(Date.parse(time) + byMs).toISOString();
    if (url.searchParams.has(SINCE)) url.searchParams.set(SINCE, shifted(url.searchParams.get(SINCE), -skewMs));
    const limit = fault
      ? { headers: fault.effect === 429 ? rateHeaders(30, 0, fault.resetSeconds) : {} }
      : this.#limiter.admit('default', url.pathname.endsWith('/runs'));
    const { status, document } = limit.allowed
      ? answer(this.model, { method, url, contentType: headers['content-type'], body: '', caller: this.caller })
      : new Refusal(fault?.effect ?? 429).reply;
    request.status = status;

    const text = (JSON.stringify(document) ?? '').replace(/(?<="last-ping-at":")[^"]+/g, (at) => shifted(at, skewMs));
    const sent = { ...this.productHeaders, ...limit.headers, date: new Date(Date.now() + skewMs).toUTCString() };
    return {
      statusCode: status,
      headers: Object.fromEntries(Object.entries(sent).map(([name, value]) => [name.toLowerCase(), value])),
      body: { arrayBuffer: async () => Buffer.from(text) },
    };
  }

  /** The most requests to such a path in any window of this length. */
  busiest(path, windowMs) {
    const times = this.log.filter((request) => path.test(request.path)).map(({ at }) => at);
    let [first, most] = [0, 0];
    for (const [index, at] of times.entries()) {
      while (at - times[first] >= windowMs) first++;
      most = Math.max(most, index - first + 1);
    }
    return most;
  }
}
