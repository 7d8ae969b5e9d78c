import type { Result } from './heat';

const [WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM] = [680, 380, 60, 40, 30, 50];

/** Mean wait against idle agent-minutes, as SVG. A line joins each contender's Pod start-up times. */
export function chart(results: Result[]): string {
  const ceiling = (values: number[], step: number): number => Math.ceil((Math.max(...values) * 1.15) / step) * step;
  const maxIdle = ceiling(
    results.map(({ idleMinutes }) => idleMinutes),
    20,
  );
  const maxWait = ceiling(
    results.map(({ meanWait }) => meanWait),
    4,
  );
  const x = (idle: number): number => Math.round(LEFT + (idle / maxIdle) * (WIDTH - LEFT - RIGHT));
  const y = (wait: number): number => Math.round(HEIGHT - BOTTOM - (wait / maxWait) * (HEIGHT - TOP - BOTTOM));
  const text = (atX: number, atY: number, content: string | number, more = ''): string =>
    `<text x="${atX}" y="${atY}" ${more}>${content}</text>`;

  const grid = [0, 0.25, 0.5, 0.75, 1].flatMap((part) => [
    `<path d="M${LEFT} ${y(maxWait * part)}H${WIDTH - RIGHT}" stroke="#ddd"/>`,
    text(LEFT - 8, y(maxWait * part) + 4, maxWait * part, 'text-anchor="end"'),
    text(x(maxIdle * part), HEIGHT - BOTTOM + 18, maxIdle * part, 'text-anchor="middle"'),
  ]);
  const colours = ['#0969da', '#9a6700', '#cf222e'];
  const leastIdle = Math.min(...results.map(({ idleMinutes }) => idleMinutes));
  const series = [...new Set(results.map(({ contender }) => contender))].flatMap((name, index) => {
    const colour = colours[index % colours.length];
    const points = results.filter(({ contender }) => contender === name);
    const line = points.map(({ idleMinutes, meanWait }) => `${x(idleMinutes)},${y(meanWait)}`).join(' ');
    // The leftmost line has room on its left, where its labels meet no neighbour.
    const leftmost = points.some(({ idleMinutes }) => idleMinutes === leastIdle);
    const [offset, anchor] = leftmost ? [-9, 'end'] : [9, 'start'];
    return [
      `<polyline points="${line}" fill="none" stroke="${colour}"/>`,
      text(LEFT + 12, TOP + 20 + index * 18, `● ${name}`, `fill="${colour}"`),
      ...points.flatMap(({ idleMinutes, meanWait, startupMs }) => [
        `<circle cx="${x(idleMinutes)}" cy="${y(meanWait)}" r="5" fill="${colour}"/>`,
        text(
          x(idleMinutes) + offset,
          y(meanWait) + 4,
          `${startupMs / 1_000} s Pods`,
          `fill="${colour}" text-anchor="${anchor}"`,
        ),
      ]),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13">`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    text(
      LEFT,
      22,
      'Steady work with bursts: mean wait in seconds. Lower and further left is better.',
      'font-weight="bold"',
    ),
    text(WIDTH / 2, HEIGHT - 10, 'Idle agent-minutes', 'text-anchor="middle"'),
    ...grid,
    ...series,
    '</svg>\n',
  ].join('\n');
}
