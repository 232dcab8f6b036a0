const UNSET = {
  MUSTER_METADATA: '',
  MUSTER_METADATA_HEADERS: '',
  MUSTER_METADATA_TOKEN: '',
  MUSTER_METADATA_PATHS: '',
  MUSTER_HEARTBEAT: '',
  MUSTER_HEARTBEAT_SECONDS: '',
  MUSTER_RUNNER: '',
  MUSTER_RECEIPT: '',
};

export interface ScriptInput {
  identity: Record<string, string>;
  authorizedKeys: string[];
  user: string;
  /** Without these the script asks no metadata service and starts no heartbeat. */
  extras?: Record<string, string>;
}

/** Every variable of templates/join/join.sh. */
export const scriptVariables = ({ identity, authorizedKeys, user, extras }: ScriptInput): Record<string, string> => ({
  MUSTER_IDENTITY: JSON.stringify(identity, null, 2),
  MUSTER_KEYS: authorizedKeys.join('\n'),
  MUSTER_USER: user,
  ...UNSET,
  ...extras,
});
