import { z } from '@hono/zod-openapi';

export const eventsQuery = z.object({
  deployment: z.string().max(100).optional().describe('Report only this deployment, its runs and its freezes.'),
});

export const changeEvent = z
  .object({
    all: z
      .boolean()
      .describe('Anything may have changed. This is so in the first event, and for a freeze of a broker.'),
    deployments: z.array(z.string()).describe('The deployments that changed, or that have a run that changed.'),
    runs: z.array(z.string()).describe('The ids of the runs that changed.'),
  })
  .openapi('ChangeEvent');
export type ChangeEvent = z.infer<typeof changeEvent>;
