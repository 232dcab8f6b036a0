import { choiceProblems, modalProblems } from './limits.ts';
import { apiMessage, blankMessage, editMessage, newMessage, refuseIf, seen } from './message.ts';
import { ApiError, EPHEMERAL } from './world.ts';

const TOKEN_LIFE_MS = 15 * 60_000;
const [REPLY, DEFER, CHOICES, MODAL] = [4, 5, 8, 9];

/** The routes that take an interaction's token. `show` puts a message or choices before the person who asked. */
export function interactionRoutes(world) {
  function acknowledged(token) {
    const interaction = world.interactions.get(token);
    if (!interaction?.acknowledged) throw new ApiError(404, 10015, 'Unknown Webhook');
    if (Date.now() - interaction.sentAt > TOKEN_LIFE_MS) throw new ApiError(401, 50027, 'Invalid Webhook Token');
    return interaction;
  }

  function editOriginal(interaction, body, files) {
    if (!interaction.original) throw new ApiError(404, 10008, 'Unknown Message');
    editMessage(world, interaction.original, body, files);
    interaction.thinking = false;
    interaction.show(interaction.original);
    return apiMessage(interaction.original);
  }

  return {
    'POST /interactions/{interaction_id}/{interaction_token}/callback': (request) => {
      const interaction = world.interactions.get(request.interaction_token);
      if (interaction?.id !== request.interaction_id || interaction.missed) {
        throw new ApiError(404, 10062, 'Unknown interaction');
      }
      if (interaction.acknowledged) {
        world.violations.push(`interaction ${interaction.id} was acknowledged twice`);
        throw new ApiError(400, 40060, 'Interaction has already been acknowledged');
      }
      interaction.onAck?.();
      const { type, data = {} } = request.body;
      const answers = interaction.isSubmission ? [REPLY, DEFER] : [REPLY, DEFER, MODAL];
      refuseIf((interaction.focused ? [CHOICES] : answers).includes(type) ? [] : [`callback type ${type}`]);

      if (type === CHOICES) {
        refuseIf(choiceProblems(data.choices, interaction.focused));
        interaction.show(data.choices);
      } else if (type === MODAL) {
        refuseIf(modalProblems(data));
        interaction.show({ modal: data });
      } else if (type === REPLY) {
        interaction.original = newMessage(interaction.channel, data, request.files);
        interaction.show(interaction.original);
      } else {
        refuseIf(data.flags & ~EPHEMERAL ? ['a deferred reply takes only the ephemeral flag'] : []);
        interaction.original = blankMessage(interaction.channel, data.flags);
        interaction.thinking = true;
        world.lateAnswers++;
      }
      interaction.acknowledged = true;
    },

    'PATCH /webhooks/{webhook_id}/{webhook_token}/messages/@original': ({ webhook_token, body, files }) =>
      editOriginal(acknowledged(webhook_token), body, files),

    'DELETE /webhooks/{webhook_id}/{webhook_token}/messages/@original': ({ webhook_token }) => {
      acknowledged(webhook_token).original = undefined;
    },

    'POST /webhooks/{webhook_id}/{webhook_token}': ({ webhook_token, body, files }) => {
      const interaction = acknowledged(webhook_token);
      // The first follow-up fills a deferred reply, and its own flags count for nothing.
      if (interaction.thinking) return editOriginal(interaction, body, files);
      const message = newMessage(interaction.channel, body, files);
      if (message.flags & EPHEMERAL) world.whispers.push({ user: interaction.user, text: seen(message).text });
      else interaction.show(message);
      return apiMessage(message);
    },
  };
}
