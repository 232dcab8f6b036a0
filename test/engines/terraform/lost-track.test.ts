import { expect, test } from 'vitest';
import { LOST_TRACK } from '../../../src/engines/terraform/failure.ts';

// Which of these Terraform says when a provider dies depends on whether it first notices the socket or the process.
test.each([
  'Plugin did not respond',
  'Request cancelled',
  'Plugin error',
  'The terraform-provider-aws plugin crashed!',
])('after "%s" the state may lack what was being made', (summary) =>
  expect(`Error: ${summary}\n  with aws_instance.machine`).toMatch(LOST_TRACK),
);

test("a cloud's own error leaves the state whole", () => {
  expect('Error: creating EC2 Instance: request cancelled by the service').not.toMatch(LOST_TRACK);
});
