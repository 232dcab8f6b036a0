const decode = (text) => text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');

/** A message as a Slack client shows it: its text and buttons, and whom it notifies. */
export function read(message, nameOf) {
  const pings = new Set();
  const buttons = [];
  const actionIds = [];

  function mention(id) {
    pings.add(id);
    return `@${nameOf(id)}`;
  }

  function markup(text, { linkNames }) {
    if (linkNames) for (const [, name] of text.matchAll(/(?<![\w<])@([\w.-]+)/g)) pings.add(name);
    const shown = text
      .replace(/(?<!\w)([*_~`])(\S(?:.*?\S)??)\1(?!\w)/g, '$2')
      .replace(/<!date\^[^|>]*\|([^>]*)>/g, '$1')
      .replace(/<(?:@|!subteam\^|!)(\w+)(?:\|[^>]*)?>/g, (_, id) => mention(id))
      .replace(/<(?:[^|>]*\|)?([^>]*)>/g, '$1');
    return decode(shown);
  }

  function show(node) {
    switch (node.type) {
      case 'text':
      case 'plain_text':
        return node.text;
      case 'mrkdwn':
        return markup(node.text, { linkNames: !node.verbatim });
      case 'user':
        return mention(node.user_id);
      case 'usergroup':
        return mention(node.usergroup_id);
      case 'link':
        return `${node.text}: ${node.url}`;
      case 'date':
        return node.fallback;
      case 'divider':
        return '---';
      case 'header':
      case 'section':
        return show(node.text);
      case 'button':
        buttons.push({ label: node.text.text, command: node.value });
        actionIds.push(node.action_id);
        return '';
      case 'rich_text_list':
        return node.elements.map((item) => `• ${show(item)}`).join('\n');
      default:
        return node.elements.map(show).join(node.type === 'rich_text' ? '\n' : '');
    }
  }

  // With blocks the top-level text is not shown, but a mention in it still notifies.
  const fallback = markup(message.text ?? '', { linkNames: Boolean(message.link_names) || message.parse === 'full' });
  const text = message.blocks ? message.blocks.map(show).filter(Boolean).join('\n') : fallback;
  return { text, buttons, actionIds, pings: [...pings] };
}

/** Typed text as Slack delivers it to a command with `should_escape`. */
export function asDelivered(typed, users) {
  return typed
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replace(/https?:\/\/[^\s|"'`]+|(?<![\w@./-])[a-z0-9.-]+\.(?:com|org|net|io)\b/g, (link) =>
      link.includes('://') ? `<${link}>` : `<http://${link}|${link}>`,
    )
    .replace(/(?<!\S)@(\w+)/g, (whole, name) => (Object.hasOwn(users, name) ? `<@${users[name]}|${name}>` : whole));
}
