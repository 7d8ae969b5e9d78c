import { setImmediate as breathe } from 'node:timers/promises';
import { EnvHttpProxyAgent } from 'undici';
import { expect, vi } from 'vitest';
import { ratesFor } from '../../../../src/provider/hcp/budget';
import { Accounts } from '../../../../src/provider/scaling/accounts';
import { Group } from '../../../../src/provider/scaling/group';
import { Cluster } from './cluster';
import { Service } from './service';

export const SECOND = 1_000;
export const MINUTE = 60 * SECOND;

/** A provider's pollers and autoscalers. */
class Plane {
  skewMs = 0;
  /** It cannot reach the service, though its agents can. */
  partitioned = false;
  groups = new Map();
  #accounts = new Accounts({ beforeWrite: () => undefined, onResponse: () => undefined });

  constructor(name, address, count) {
    this.name = name;
    this.access = { address, organization: 'acme', token: 'token', rates: ratesFor(20, count) };
  }

  get running() {
    return this.groups.size > 0;
  }

  run(fleet) {
    const resource = (uid, forProvider) => ({ metadata: { uid }, spec: { managementPolicies: ['*'], forProvider } });
    const pool = resource(fleet.name, {});
    const deployments = Object.entries(fleet.shares).map(([name, autoscaling]) => resource(name, { autoscaling }));
    const isOurs = ({ metadata: { uid } }) => (fleet.shares[uid].plane ?? this.name) === this.name;
    const group = new Group(fleet.name, {
      pool: () => pool,
      deployments: () => deployments.filter(({ metadata }) => fleet.shares[metadata.uid]),
      rival: () => fleet.rival,
      viewOf: (deployment) => {
        const cluster = fleet.clusters[deployment.metadata.uid];
        if (isOurs(deployment)) return cluster.view(group.feed.agents);
        return { cluster: cluster.name, prefix: cluster.prefix, role: 'peer', ready: true, pods: 0 };
      },
      assigned: () => undefined,
      failed: (error) => expect.unreachable(error.stack),
      reportChanged: () => fleet.reportedAt.push(Date.now()),
    });
    const account = this.#accounts.hold(fleet.name, this.access);
    const { id: poolId, name: poolName, settings, maxAgents } = fleet;
    group.bind({ account, poolId, poolName, settings, maxAgents });
    this.groups.set(fleet, { group, own: deployments.filter(isOurs) });
  }

  act() {
    for (const [fleet, running] of this.groups) {
      const { group, own, seen } = running;
      // Only a change that a watch would report forces a plan, so that every story also tests resting.
      running.seen = own.map(({ metadata }) => fleet.clusters[metadata.uid].watched).join();
      if (running.seen === seen) group.review();
      else group.invalidate();
      for (const deployment of own) {
        const assignment = group.assignmentOf(deployment);
        if (assignment) fleet.clusters[deployment.metadata.uid].resize(assignment.desired);
      }
    }
  }

  /** It forgets all that it knew. */
  stop() {
    for (const [fleet, { group }] of this.groups) {
      group.close();
      this.#accounts.release(fleet.name);
    }
    this.groups.clear();
  }
}

/** The product's client, pollers and planners against the simulator's model, in virtual time. Nothing is dialled. */
export class World {
  fleets = [];

  constructor({ planes = ['hub'], now = '2026-03-02T12:00:00Z', stepMs = 500, ...service } = {}) {
    vi.useFakeTimers({ now: new Date(now) });
    // The client's jitter would keep a seed from replaying.
    vi.spyOn(Math, 'random').mockReturnValue(0.5);
    this.stepMs = stepMs;
    this.hcp = new Service(service);
    this.planes = planes.map((name, index) => new Plane(name, `http://127.0.0.1:${index + 1}`, planes.length));
    EnvHttpProxyAgent.prototype.request = (request) =>
      this.hcp.serve(
        request,
        this.planes.find(({ access }) => access.address === request.origin),
      );
  }

  /** A share's `plane` is the control plane that runs it, which makes it a peer to the others. */
  fleet(settings, shares = { a: {}, b: {} }, { name = 'prod', maxAgents } = {}) {
    const { id } = this.hcp.addPool(name);
    const clusters = Object.fromEntries(Object.keys(shares).map((key) => [key, new Cluster(this.hcp, name, key)]));
    const counts = (of) => Object.fromEntries(Object.values(clusters).map((cluster) => [cluster.name, of(cluster)]));
    const fleet = {
      ...{ name, id, settings, shares, clusters, maxAgents },
      reportedAt: [],
      pods: () => counts(({ live }) => live.length),
      agents: () => counts(({ agents }) => agents.length),
      size: () => sum(fleet.pods()),
      started: () => sum(counts(({ started }) => started.length)),
      stopped: () => sum(counts(({ stopped }) => stopped.length)),
      group: (plane = this.planes[0]) => plane.groups.get(fleet).group,
      degraded: (plane) => fleet.group(plane).report?.verdicts.find(({ type }) => type === 'Degraded'),
      states: (plane) => counts(({ prefix }) => fleet.group(plane).plan.shares.get(prefix).health.state),
      queue: (count, options) => this.hcp.queueRuns(count, { pool: name, ...options }),
      /** Runs that hold an agent until `finish`. */
      hold: (count, options) => fleet.queue(count, { planOnly: true, hold: 'plan', ...options }),
    };
    this.fleets.push(fleet);
    for (const plane of this.planes) plane.run(fleet);
    return fleet;
  }

  finish(runs) {
    for (const run of runs) this.hcp.finishRun(run);
  }

  /** Lets time pass, and calls `check` after each step. */
  async pass(durationMs, check = () => undefined) {
    for (const end = Date.now() + durationMs; Date.now() < end; check()) {
      // Promises settle only between timers, so a step is taken in slices that are shorter than any request's spacing.
      for (let ms = 0; ms < this.stepMs; ms += 125) {
        vi.advanceTimersByTime(125);
        await breathe();
      }
      for (const plane of this.planes) plane.act();
      for (const { clusters } of this.fleets) for (const cluster of Object.values(clusters)) cluster.step();
    }
  }

  /** Runs the service alone up to a minute before this time, as if every provider had hung, and then everything. */
  async skipTo(time) {
    const end = new Date(time).getTime();
    vi.advanceTimersByTime(end - MINUTE - Date.now());
    await this.pass(MINUTE);
  }

  /** The virtual time until `holds` does. */
  async until(holds, limitMs = 10 * MINUTE) {
    const start = Date.now();
    while (!holds()) {
      if (Date.now() - start > limitMs) throw new Error(`not true in time: ${holds}`);
      await this.pass(this.stepMs);
    }
    return Date.now() - start;
  }

  end() {
    for (const plane of this.planes) plane.stop();
    this.hcp.end();
    delete EnvHttpProxyAgent.prototype.request;
    vi.useRealTimers();
    vi.restoreAllMocks();
  }
}

export function sum(counts) {
  return Object.values(counts).reduce((all, count) => all + count, 0);
}
