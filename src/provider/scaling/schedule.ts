import { clockIn, DAYS, type Schedule } from '../../../apis/autoscaling';

/** The highest minimum among the windows that are open. They follow the wall clock through daylight saving. */
export function scheduledMinimum(schedules: Schedule[], now: number): number {
  return Math.max(0, ...schedules.filter((schedule) => isOpen(schedule, now)).map(({ minReplicas }) => minReplicas));
}

function isOpen({ days = [...DAYS], start, end, timeZone = 'UTC' }: Schedule, now: number): boolean {
  const { day, time } = wallClock(timeZone, now);
  const opensOn = (index: number): boolean => days.some((name) => name === DAYS.at(index));
  if (start < end) return opensOn(day) && time >= start && time < end;
  return (opensOn(day) && time >= start) || (opensOn(day - 1) && time < end);
}

function wallClock(timeZone: string, now: number): { day: number; time: string } {
  const { weekday, hour, minute } = Object.fromEntries(
    clockIn(timeZone)
      .formatToParts(now)
      .map(({ type, value }) => [type, value]),
  );
  return { day: DAYS.findIndex((name) => name === weekday), time: `${hour}:${minute}` };
}
