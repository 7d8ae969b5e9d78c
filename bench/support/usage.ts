import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

export interface Usage {
  cpuSeconds: number;
  residentMiB: number;
  peakMiB: number;
}

/** What a process has used so far, as Linux counts it, so that programs in any language are measured alike. */
export function usageOf(pid: number | undefined): Usage {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const mebibytes = (name: string): number => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)?.[1]) / 1024;
  return {
    cpuSeconds: (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND,
    residentMiB: mebibytes('VmRSS'),
    peakMiB: mebibytes('VmHWM'),
  };
}
