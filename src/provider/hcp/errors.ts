import * as z from 'zod';

/** An answer from HCP Terraform that is not a success. */
export class HcpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function isRefusal(error: unknown, ...statuses: number[]): boolean {
  return error instanceof HcpError && statuses.includes(error.status);
}

/** For `catch`. A 404 means absent or forbidden, so the caller must find out which before it acts on absence. */
export function notVisible(error: unknown): undefined {
  if (isRefusal(error, 404)) return undefined;
  throw error;
}

/** For `catch`: says what was being done. */
export function failedTo(action: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`cannot ${action}`, { cause });
  };
}

const errorBody = z.object({
  errors: z.array(z.union([z.string(), z.object({ title: z.string().nullish(), detail: z.string().nullish() })])),
});

const MEANINGS: Record<number, string> = {
  401: 'the API token is invalid or expired',
  404: 'it does not exist, or the API token lacks permission; it needs Manage Agent Pools',
  429: 'the rate limit is used up',
};

export function refusal(status: number, body: unknown, apiToken: string): HcpError {
  const first = errorBody.safeParse(body).data?.errors[0];
  const said = (typeof first === 'string' ? first : (first?.detail ?? first?.title))?.replaceAll(apiToken, '[token]');
  const meaning = status >= 300 && status < 400 ? 'redirects are not followed; check the address' : MEANINGS[status];
  const detail = meaning ?? said?.replace(/\s+/g, ' ').slice(0, 200);
  return new HcpError(status, `HCP Terraform answered ${status}${detail ? `: ${detail}` : ''}`);
}
